//! Reading the Dell ECS catalog.

use icesonde_storage::ecs::{Dialect, MAX_OBJECT_BYTES};
pub(crate) use icesonde_storage::ecs::{NAMESPACE, TABLE, with_scheme};
use icesonde_storage::{Cause, Problem, Result, Storage, properties};

/// The metadata location in a `.table` object.
pub(crate) async fn read_pointer(storage: &dyn Storage, pointer: &str) -> Result<String> {
    let bytes = storage.read_range(pointer, 0..MAX_OBJECT_BYTES).await?.bytes;
    let empty = || Problem::new(Cause::Corrupt, format!("it holds no {}", Dialect::Released.pointer_key()));
    match Dialect::pointed(&properties::parse(&String::from_utf8_lossy(&bytes))) {
        Some((_, location)) => Ok(with_scheme(location)),
        None => Err(empty().in_file(pointer)),
    }
}
