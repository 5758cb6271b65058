//! Opens an ORC file as far as its footer and its schema.

use std::sync::Arc;

use icesonde_core::{Result, Storage};

use super::footer::{FRAMING, OrcFooter};
use super::schema::OrcSchema;
use crate::data_file::DataFile;
use crate::ranges::RangedFile;

/// An ORC file whose footer has been read and checked.
pub(crate) struct OpenOrcFile {
    pub file: RangedFile,
    pub footer: OrcFooter,
    pub schema: OrcSchema,
}

impl OpenOrcFile {
    /// Reads the footer. It is an error if the file has encrypted columns or no valid schema.
    pub(crate) async fn open(storage: Arc<dyn Storage>, file: &DataFile) -> Result<Self> {
        let file = RangedFile::open(storage, file, &FRAMING).await?;
        let footer = OrcFooter::read(&file).await?;
        let schema = OrcSchema::new(&footer.types)?;
        Ok(Self {
            file,
            footer,
            schema,
        })
    }
}
