//! Links the SQL worker with a stack of 32 MiB.

fn main() {
    // DataFusion recurses once for each operator of an expression, and the default stack is 1 MiB.
    println!("cargo::rustc-link-arg=-zstack-size={}", 32 << 20);
}
