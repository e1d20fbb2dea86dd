<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS drops the reply to a client that the server has not discovered within 0.1 s. -->
<profiles xmlns="http://www.eprosima.com">
  <data_writer profile_name="service">
    <qos>
      <reliability>
        <kind>RELIABLE</kind>
        <max_blocking_time><sec>20</sec></max_blocking_time>
      </reliability>
    </qos>
  </data_writer>
</profiles>
