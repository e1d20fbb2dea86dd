<!-- The node owns the effort interface, and follows /robodyn/joint_trajectory. -->
<launch>
  <let name="share" value="$(find-pkg-share robodyn_ros)"/>
  <let name="params_file" value="$(var share)/config/route_own_effort.yaml"/>
  <include file="$(var share)/launch/mock_robot.launch.py">
    <arg name="params_file" value="$(var params_file)"/>
    <arg name="active" value="effort_controller"/>
    <arg name="inactive" value="hold_controller"/>
  </include>
  <node pkg="robodyn_ros" exec="dynamics_node" output="screen">
    <param from="$(var params_file)"/>
    <remap from="~/commands" to="effort_controller/commands"/>
  </node>
</launch>
