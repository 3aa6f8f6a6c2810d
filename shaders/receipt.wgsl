// Adds 1 to a counter at the end of every submission. The host checks the count, because some drivers report failed
// work as done.

var<storage, read_write> receipt: u32;

@compute @workgroup_size(1)
fn sign_receipt() {
    receipt += 1;
}
