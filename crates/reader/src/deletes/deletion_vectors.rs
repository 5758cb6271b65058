//! Reads deletion vectors. Once read, they are applied as position deletes are.

use std::ops::Range;

use icesonde_core::{Cause, Problem, Result, Storage};
use icesonde_spec::deletion_vector;
use roaring::RoaringTreemap;

use crate::errors::format_problem;

/// Reads the deleted positions from a blob of the Puffin file at `location`, without its footer.
pub(super) async fn read_deletion_vector(
    storage: &dyn Storage,
    location: &str,
    blob: &Range<u64>,
) -> Result<RoaringTreemap> {
    let bytes = storage.read_range(location, blob.clone()).await?.bytes;
    if (bytes.len() as u64) < blob.end - blob.start {
        let detail = "the file ends before its deletion vector does";
        return Err(Problem::new(Cause::Truncated, detail).in_file(location));
    }
    deletion_vector::read(&bytes).map_err(|error| format_problem(location, error))
}
