<?xml version="1.0"?>
<!-- The project's own pair of two-joint arms. Each leans 30 degrees away from one column. -->
<robot name="two_arms">
  <link name="world">
    <visual><origin xyz="0 0 0.25"/><geometry><box size="0.15 0.3 0.5"/></geometry></visual>
  </link>

  <joint name="left_shoulder" type="revolute">
    <parent link="world"/>
    <child link="left_upper_arm"/>
    <origin xyz="0 0.2 0.5" rpy="-0.5236 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.6" upper="2.6" effort="60" velocity="3.0"/>
    <dynamics damping="0.5"/>
  </joint>
  <link name="left_upper_arm">
    <inertial>
      <origin xyz="0 0 0.175"/>
      <mass value="3.0"/>
      <inertia ixx="0.032500" ixy="0" ixz="0" iyy="0.032500" iyz="0" izz="0.003750"/>
    </inertial>
    <visual><origin xyz="0 0 0.175"/><geometry><cylinder radius="0.05" length="0.35"/></geometry></visual>
  </link>
  <joint name="left_elbow" type="revolute">
    <parent link="left_upper_arm"/>
    <child link="left_forearm"/>
    <origin xyz="0 0 0.35"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.6" upper="2.6" effort="30" velocity="3.0"/>
    <dynamics damping="0.5"/>
  </joint>
  <link name="left_forearm">
    <inertial>
      <origin xyz="0 0 0.15"/>
      <mass value="2.0"/>
      <inertia ixx="0.015800" ixy="0" ixz="0" iyy="0.015800" iyz="0" izz="0.001600"/>
    </inertial>
    <visual><origin xyz="0 0 0.15"/><geometry><cylinder radius="0.04" length="0.3"/></geometry></visual>
  </link>

  <joint name="right_shoulder" type="revolute">
    <parent link="world"/>
    <child link="right_upper_arm"/>
    <origin xyz="0 -0.2 0.5" rpy="0.5236 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.6" upper="2.6" effort="60" velocity="3.0"/>
    <dynamics damping="0.5"/>
  </joint>
  <link name="right_upper_arm">
    <inertial>
      <origin xyz="0 0 0.175"/>
      <mass value="3.0"/>
      <inertia ixx="0.032500" ixy="0" ixz="0" iyy="0.032500" iyz="0" izz="0.003750"/>
    </inertial>
    <visual><origin xyz="0 0 0.175"/><geometry><cylinder radius="0.05" length="0.35"/></geometry></visual>
  </link>
  <joint name="right_elbow" type="revolute">
    <parent link="right_upper_arm"/>
    <child link="right_forearm"/>
    <origin xyz="0 0 0.35"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.6" upper="2.6" effort="30" velocity="3.0"/>
    <dynamics damping="0.5"/>
  </joint>
  <link name="right_forearm">
    <inertial>
      <origin xyz="0 0 0.15"/>
      <mass value="2.0"/>
      <inertia ixx="0.015800" ixy="0" ixz="0" iyy="0.015800" iyz="0" izz="0.001600"/>
    </inertial>
    <visual><origin xyz="0 0 0.15"/><geometry><cylinder radius="0.04" length="0.3"/></geometry></visual>
  </link>
</robot>
