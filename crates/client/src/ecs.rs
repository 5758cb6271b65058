//! Reading the Dell ECS catalog.

use icesonde_core::ecs::{Dialect, MAX_OBJECT_BYTES, dropped};
pub(crate) use icesonde_core::ecs::{NAMESPACE, TABLE, with_scheme};
use icesonde_core::{Cause, Problem, Result, Storage, properties};

/// The metadata location in a `.table` object.
pub(crate) async fn read_pointer(storage: &dyn Storage, pointer: &str) -> Result<String> {
    let bytes = storage.read_range(pointer, 0..MAX_OBJECT_BYTES).await?.bytes;
    let empty = || Problem::new(Cause::Corrupt, format!("it holds no {}", Dialect::Released.pointer_key()));
    let properties = properties::parse(&String::from_utf8_lossy(&bytes));
    match (Dialect::pointed(&properties), dropped(&properties)) {
        (Some((_, location)), _) => Ok(with_scheme(location)),
        (None, Some(last)) => {
            Err(Problem::new(Cause::Refused, "the table has been dropped or renamed, and only its name is left")
                .in_file(pointer)
                .remedy(format!("Drop the table again to remove the name. Its last metadata file is {last}.")))
        }
        (None, None) => Err(empty().in_file(pointer)),
    }
}
