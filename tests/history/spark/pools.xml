<?xml version="1.0"?>
<allocations>
  <pool name="batch"><weight>1</weight></pool>
  <pool name="interactive"><weight>3</weight><schedulingMode>FAIR</schedulingMode></pool>
</allocations>
