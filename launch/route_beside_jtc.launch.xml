<!-- joint_trajectory_controller commands position, and the node adds effort for its reference. -->
<launch>
  <let name="share" value="$(find-pkg-share robodyn_ros)"/>
  <let name="params_file" value="$(var share)/config/route_beside_jtc.yaml"/>
  <include file="$(var share)/launch/mock_robot.launch.py">
    <arg name="params_file" value="$(var params_file)"/>
    <arg name="active" value="arm_controller effort_controller"/>
  </include>
  <node pkg="robodyn_ros" exec="dynamics_node" output="screen">
    <param from="$(var params_file)"/>
    <remap from="~/controller_state" to="arm_controller/controller_state"/>
    <remap from="~/commands" to="effort_controller/commands"/>
  </node>
</launch>
