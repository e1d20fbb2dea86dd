<?xml version="1.0"?>
<!-- The project's own seven-joint arm: solid cylinders end to end, and a 1 kg tool. -->
<robot name="demo_arm">
  <link name="world"/>
  <joint name="mount" type="fixed">
    <parent link="world"/>
    <child link="base"/>
  </joint>
  <link name="base">
    <inertial>
      <origin xyz="0 0 0.075"/>
      <mass value="4.0"/>
      <inertia ixx="0.015600" ixy="0" ixz="0" iyy="0.015600" iyz="0" izz="0.016200"/>
    </inertial>
    <visual><origin xyz="0 0 0.075"/><geometry><cylinder radius="0.09" length="0.15"/></geometry></visual>
  </link>

  <joint name="joint1" type="revolute">
    <parent link="base"/>
    <child link="shoulder"/>
    <origin xyz="0 0 0.15"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="180" velocity="2.6"/>
    <dynamics damping="0.4"/>
  </joint>
  <link name="shoulder">
    <inertial>
      <origin xyz="0 0 0.095"/>
      <mass value="3.6"/>
      <inertia ixx="0.015240" ixy="0" ixz="0" iyy="0.015240" iyz="0" izz="0.008820"/>
    </inertial>
    <visual><origin xyz="0 0 0.095"/><geometry><cylinder radius="0.07" length="0.19"/></geometry></visual>
  </link>

  <joint name="joint2" type="revolute">
    <parent link="shoulder"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0.19"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.1" upper="2.1" effort="180" velocity="2.6"/>
    <dynamics damping="0.4"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 0.1"/>
      <mass value="3.4"/>
      <inertia ixx="0.014393" ixy="0" ixz="0" iyy="0.014393" iyz="0" izz="0.006120"/>
    </inertial>
    <visual><origin xyz="0 0 0.1"/><geometry><cylinder radius="0.06" length="0.2"/></geometry></visual>
  </link>

  <joint name="joint3" type="revolute">
    <parent link="upper_arm"/>
    <child link="elbow"/>
    <origin xyz="0 0 0.2"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="110" velocity="2.8"/>
    <dynamics damping="0.3"/>
  </joint>
  <link name="elbow">
    <inertial>
      <origin xyz="0 0 0.1"/>
      <mass value="2.8"/>
      <inertia ixx="0.011853" ixy="0" ixz="0" iyy="0.011853" iyz="0" izz="0.005040"/>
    </inertial>
    <visual><origin xyz="0 0 0.1"/><geometry><cylinder radius="0.06" length="0.2"/></geometry></visual>
  </link>

  <joint name="joint4" type="revolute">
    <parent link="elbow"/>
    <child link="forearm"/>
    <origin xyz="0 0 0.2"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.3" upper="2.3" effort="110" velocity="2.8"/>
    <dynamics damping="0.3"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0 0.095"/>
      <mass value="2.2"/>
      <inertia ixx="0.007993" ixy="0" ixz="0" iyy="0.007993" iyz="0" izz="0.002750"/>
    </inertial>
    <visual><origin xyz="0 0 0.095"/><geometry><cylinder radius="0.05" length="0.19"/></geometry></visual>
  </link>

  <joint name="joint5" type="revolute">
    <parent link="forearm"/>
    <child link="lower_wrist"/>
    <origin xyz="0 0 0.19"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="60" velocity="3.4"/>
    <dynamics damping="0.1"/>
  </joint>
  <link name="lower_wrist">
    <inertial>
      <origin xyz="0 0 0.095"/>
      <mass value="1.6"/>
      <inertia ixx="0.005623" ixy="0" ixz="0" iyy="0.005623" iyz="0" izz="0.001620"/>
    </inertial>
    <visual><origin xyz="0 0 0.095"/><geometry><cylinder radius="0.045" length="0.19"/></geometry></visual>
  </link>

  <joint name="joint6" type="revolute">
    <parent link="lower_wrist"/>
    <child link="upper_wrist"/>
    <origin xyz="0 0 0.19"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.1" upper="2.1" effort="40" velocity="3.4"/>
    <dynamics damping="0.1"/>
  </joint>
  <link name="upper_wrist">
    <inertial>
      <origin xyz="0 0 0.05"/>
      <mass value="1.2"/>
      <inertia ixx="0.001608" ixy="0" ixz="0" iyy="0.001608" iyz="0" izz="0.001215"/>
    </inertial>
    <visual><origin xyz="0 0 0.05"/><geometry><cylinder radius="0.045" length="0.1"/></geometry></visual>
  </link>

  <joint name="joint7" type="revolute">
    <parent link="upper_wrist"/>
    <child link="flange"/>
    <origin xyz="0 0 0.1"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" effort="30" velocity="4.0"/>
    <dynamics damping="0.05"/>
  </joint>
  <link name="flange">
    <inertial>
      <origin xyz="0 0 0.025"/>
      <mass value="0.5"/>
      <inertia ixx="0.000357" ixy="0" ixz="0" iyy="0.000357" iyz="0" izz="0.000506"/>
    </inertial>
    <visual><origin xyz="0 0 0.025"/><geometry><cylinder radius="0.045" length="0.05"/></geometry></visual>
  </link>

  <joint name="tool_mount" type="fixed">
    <parent link="flange"/>
    <child link="tool"/>
    <origin xyz="0 0 0.05"/>
  </joint>
  <link name="tool">
    <inertial>
      <origin xyz="0.03 0 0.04"/>
      <mass value="1.0"/>
      <inertia ixx="0.001433" ixy="0" ixz="0" iyy="0.001433" iyz="0" izz="0.001800"/>
    </inertial>
    <visual><origin xyz="0.03 0 0.04"/><geometry><cylinder radius="0.06" length="0.08"/></geometry></visual>
  </link>

  <!-- For the ros2_control examples. Mock hardware mirrors commands, so effort moves nothing. -->
  <ros2_control name="mock" type="system">
    <hardware><plugin>mock_components/GenericSystem</plugin></hardware>
    <joint name="joint1">
      <command_interface name="position"/><command_interface name="effort"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface>
      <state_interface name="velocity"/><state_interface name="effort"/>
    </joint>
    <joint name="joint2">
      <command_interface name="position"/><command_interface name="effort"/>
      <state_interface name="position"><param name="initial_value">0.9</param></state_interface>
      <state_interface name="velocity"/><state_interface name="effort"/>
    </joint>
    <joint name="joint3">
      <command_interface name="position"/><command_interface name="effort"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface>
      <state_interface name="velocity"/><state_interface name="effort"/>
    </joint>
    <joint name="joint4">
      <command_interface name="position"/><command_interface name="effort"/>
      <state_interface name="position"><param name="initial_value">1.2</param></state_interface>
      <state_interface name="velocity"/><state_interface name="effort"/>
    </joint>
    <joint name="joint5">
      <command_interface name="position"/><command_interface name="effort"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface>
      <state_interface name="velocity"/><state_interface name="effort"/>
    </joint>
    <joint name="joint6">
      <command_interface name="position"/><command_interface name="effort"/>
      <state_interface name="position"><param name="initial_value">0.7</param></state_interface>
      <state_interface name="velocity"/><state_interface name="effort"/>
    </joint>
    <joint name="joint7">
      <command_interface name="position"/><command_interface name="effort"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface>
      <state_interface name="velocity"/><state_interface name="effort"/>
    </joint>
  </ros2_control>
</robot>
