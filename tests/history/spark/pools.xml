<?xml version="1.0"?>
<allocations>
  <pool name="batch">
    <schedulingMode>FIFO</schedulingMode><weight>1</weight><minShare>0</minShare>
  </pool>
  <pool name="interactive">
    <schedulingMode>FAIR</schedulingMode><weight>3</weight><minShare>0</minShare>
  </pool>
</allocations>
