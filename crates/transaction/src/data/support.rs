//! Checks that files can be written as the table asks for them.

use icesonde_core::{Problem, Result};

use super::encoding::check_writable;
use super::location::check_location_provider;
use super::properties;
use super::write_order::WriteOrder;
use crate::base::BaseVersion;

/// Fails if the table's files are encrypted.
pub(crate) fn check_unencrypted(base: &BaseVersion) -> Result<()> {
    if base.metadata().properties.contains_key("encryption.key-id") {
        return Err(Problem::refused(
            "the table is encrypted (it sets encryption.key-id), and Icesonde writes only \
             unencrypted files",
            "Make this change with a query engine.",
        ));
    }
    Ok(())
}

/// Fails, and names the cause, if a new data file would differ from what the table asks for.
pub(crate) fn check_can_write_data(base: &BaseVersion) -> Result<()> {
    let schema = base.schema()?;
    check_writable(schema)?;
    check_location_provider(base.metadata())?;
    if let Some(order) = WriteOrder::of_table(base.metadata()) {
        order.bind(&schema.fields)?;
    }
    properties::for_data(base.metadata(), schema)?;
    Ok(())
}

/// Does as [`check_can_write_data`], for position delete files and deletion vectors.
pub(crate) fn check_can_write_deletes(base: &BaseVersion) -> Result<()> {
    check_location_provider(base.metadata())?;
    if base.metadata().format_version < 3 {
        properties::for_deletes(base.metadata())?;
    }
    Ok(())
}
