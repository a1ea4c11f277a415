"""Generated from the .proto file by `make protos`."""
