//! Leaves Node's own functions to be found when the add-on is loaded.

fn main() {
    napi_build::setup();
}
