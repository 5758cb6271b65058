//! From rows to stored data and delete files, in bounded memory.

pub(crate) mod checksum;
mod encoding;
pub(crate) mod file;
mod location;
pub(crate) mod masks;
pub(crate) mod ordering;
mod properties;
pub(crate) mod sink;
pub(crate) mod sorting;
pub(crate) mod source;
pub(crate) mod terms;
mod upload;

use std::cell::Cell;

use arrow::array::{Array, RecordBatch};
use icesonde_core::orders::Order;
use icesonde_core::{Cause, Problem, Result};
pub(crate) use icesonde_external::fit;
use icesonde_protocol::report::Coverage;
use uuid::Uuid;

pub(crate) use self::encoding::check_writable;
use crate::base::Base;
use crate::lake::Written;
use crate::{Lake, Progress};

/// A worker hears of a cancellation only while it waits.
const BREATH_MS: i64 = 250;

/// What a task writes with.
pub(crate) struct Bench<'a> {
    pub lake: &'a Lake,
    /// The version that the files are for.
    pub base: &'a Base,
    pub written: &'a Written,
    /// Files that no commit will name.
    pub scratch: &'a Written,
    pub meter: Meter<'a>,
}

impl Bench<'_> {
    /// For a new file, under the partition's `folders` if the table's layout has those.
    pub fn new_location(&self, folders: &str, name: impl FnOnce(Uuid) -> String) -> String {
        let uuid = Uuid::new_v4();
        location::of_data_file(self.base.metadata(), folders, &name(uuid), uuid.as_fields().0)
    }
}

/// An error, by name, for whatever would make a new data file differ from what the table asks for.
pub(crate) fn check_data_files(base: &Base) -> Result<()> {
    let schema = base.schema()?;
    check_writable(schema)?;
    location::check_provider(base.metadata())?;
    if let Some(order) = ordering::Order::of_table(base.metadata()) {
        ordering::bind(&order, &schema.fields)?;
    }
    properties::for_data(base.metadata(), schema).map(drop)
}

/// As [`check_data_files`], for position delete files and deletion vectors.
pub(crate) fn check_delete_files(base: &Base) -> Result<()> {
    location::check_provider(base.metadata())?;
    match base.metadata().format_version {
        ..3 => properties::for_deletes(base.metadata()).map(drop),
        _ => Ok(()),
    }
}

/// Reports rows as a share of all that a piece of work passes over.
pub(crate) struct Meter<'a> {
    lake: &'a Lake,
    progress: Progress<'a>,
    total: u64,
    done: Cell<u64>,
    breathed_ms: Cell<i64>,
}

impl<'a> Meter<'a> {
    pub fn new(lake: &'a Lake, progress: Progress<'a>, total: u64) -> Self {
        Self { lake, progress, total, done: Cell::new(0), breathed_ms: Cell::new(lake.clerk.now_ms()) }
    }

    pub async fn advance(&self, rows: usize) -> Result<()> {
        self.done.set(self.done.get() + rows as u64);
        let percent = (self.done.get().saturating_mul(100) / self.total.max(1)).min(99) as u32;
        (self.progress)(Coverage { manifests: Some(100), read: percent });
        if self.lake.clerk.now_ms() - self.breathed_ms.get() > BREATH_MS {
            self.lake.ask(Order::Pause { ms: 0 }).await?;
            self.breathed_ms.set(self.lake.clerk.now_ms());
        }
        Ok(())
    }
}

/// Of its own rows, even if it is a slice.
fn memory_size(batch: &RecordBatch) -> usize {
    let size = |column: &dyn Array| {
        column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_array_memory_size())
    };
    batch.columns().iter().map(|column| size(column) + 200).sum()
}

/// For what a library refuses though its input has been checked.
pub(crate) fn unwritable(error: impl ToString) -> Problem {
    Problem::new(Cause::Unsupported, format!("the rows could not be written ({})", error.to_string()))
        .remedy("Make this change with an engine.")
}
