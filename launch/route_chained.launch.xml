<!-- joint_trajectory_controller feeds robodyn_controller, which gets its model from the node. -->
<launch>
  <let name="share" value="$(find-pkg-share robodyn_ros)"/>
  <arg name="params_file" default="$(var share)/config/route_chained.yaml"/>
  <include file="$(var share)/launch/mock_robot.launch.py">
    <arg name="params_file" value="$(var params_file)"/>
    <arg name="active" value="dynamics_controller arm_controller"/>
  </include>
  <node pkg="robodyn_ros" exec="dynamics_node" output="screen">
    <param from="$(var params_file)"/>
    <!-- Used only while arm_controller is inactive, and commands are enabled. -->
    <remap from="~/commands" to="dynamics_controller/commands"/>
  </node>
</launch>
