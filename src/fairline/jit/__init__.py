"""Support for compiled code: the compiler, and the records and integer codes that such code works on."""
