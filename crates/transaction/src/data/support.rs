//! Whether files can be written as the table asks for them.

use icesonde_core::{Problem, Result};

use super::encoding::check_writable;
use super::write_order::WriteOrder;
use super::{location, properties, write_order};
use crate::base::BaseVersion;

/// An error, by name, for whatever would make a new data file differ from what the table asks for.
pub(crate) fn check_data_files(base: &BaseVersion) -> Result<()> {
    let schema = base.schema()?;
    check_writable(schema)?;
    location::check_provider(base.metadata())?;
    if let Some(order) = WriteOrder::of_table(base.metadata()) {
        write_order::bind(&order, &schema.fields)?;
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

pub(crate) fn check_unencrypted(base: &BaseVersion) -> Result<()> {
    match base.metadata().properties.contains_key("encryption.key-id") {
        true => Err(Problem::refused(
            "the table is encrypted, as it sets encryption.key-id, and the page writes only plain files",
            "Use an engine for this.",
        )),
        false => Ok(()),
    }
}
