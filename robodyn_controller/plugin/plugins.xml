<library path="robodyn_controller">
  <class name="robodyn_controller/RobodynController"
         type="robodyn_controller::RobodynController"
         base_class_type="controller_interface::ChainableControllerInterface">
    <description>Model feedforward plus PD in the manager's cycle, with guards and a watchdog.</description>
  </class>
</library>
