//! Whether files can be written as the table asks for them.

use icesonde_core::Result;

use super::encoding::check_writable;
use super::{location, ordering, properties};
use crate::base::BaseVersion;

/// An error, by name, for whatever would make a new data file differ from what the table asks for.
pub(crate) fn check_data_files(base: &BaseVersion) -> Result<()> {
    let schema = base.schema()?;
    check_writable(schema)?;
    location::check_provider(base.metadata())?;
    if let Some(order) = ordering::WriteOrder::of_table(base.metadata()) {
        ordering::bind(&order, &schema.fields)?;
    }
    properties::for_data(base.metadata(), schema).map(drop)
}

/// As [`check_data_files`], for position delete files and deletion vectors.
pub(crate) fn check_delete_files(base: &BaseVersion) -> Result<()> {
    location::check_provider(base.metadata())?;
    match base.metadata().format_version {
        ..3 => properties::for_deletes(base.metadata()).map(drop),
        _ => Ok(()),
    }
}
