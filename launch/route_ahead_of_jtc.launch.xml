<!-- /robodyn/trajectory_effort fills in the effort before joint_trajectory_controller gets it. -->
<launch>
  <let name="share" value="$(find-pkg-share robodyn_ros)"/>
  <let name="params_file" value="$(var share)/config/route_ahead_of_jtc.yaml"/>
  <include file="$(var share)/launch/mock_robot.launch.py">
    <arg name="params_file" value="$(var params_file)"/>
    <arg name="active" value="arm_controller"/>
  </include>
  <node pkg="robodyn_ros" exec="dynamics_node" output="screen">
    <param from="$(var params_file)"/>
  </node>
</launch>
