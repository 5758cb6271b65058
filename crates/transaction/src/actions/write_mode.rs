//! Chooses between copy-on-write and merge-on-read, and estimates what each would cost.

use icesonde_core::amount::Amount;
use icesonde_core::{Problem, Result};

use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::support::{check_can_write_data, check_can_write_deletes};
use crate::entries::position_delete_count;
use crate::tasks::matching_rows::MatchingRows;
use crate::tasks::row_delta::WriteMode;

/// About what a position delete file takes when it is empty.
const DELETE_FILE_BYTES: u64 = 1200;
/// About what a deletion vector takes when it is empty.
const DELETION_VECTOR_BYTES: u64 = 300;
/// About what either takes for each deleted row.
const POSITION_BYTES: u64 = 2;

/// How a change takes rows out, and why.
#[derive(PartialEq)]
pub struct WriteModeChoice {
    /// The mode that the change uses.
    pub mode: WriteMode,
    /// What has decided the mode.
    pub reason: ModeReason,
}

/// What has decided a [`WriteModeChoice`].
#[derive(PartialEq)]
pub enum ModeReason {
    /// The user has chosen it.
    Chosen,
    /// Format version 1 has no delete files.
    FormatVersion,
    /// The table's property of this name says so.
    Property(String),
    /// The table has no property of this name.
    Default(String),
}

impl WriteModeChoice {
    /// Takes the `chosen` mode, or else that of the table's property `write.<verb>.mode`.
    pub(super) fn choose(
        chosen: Option<WriteMode>,
        base: &BaseVersion,
        verb: &str,
    ) -> Result<Self> {
        let metadata = base.metadata();
        if chosen == Some(WriteMode::MergeOnRead) && metadata.format_version == 1 {
            return Err(Problem::bad_input("format version 1 has no delete files")
                .with_remedy("Choose copy-on-write."));
        }
        if let Some(mode) = chosen {
            return Ok(Self {
                mode,
                reason: ModeReason::Chosen,
            });
        }
        if metadata.format_version == 1 {
            return Ok(Self {
                mode: WriteMode::CopyOnWrite,
                reason: ModeReason::FormatVersion,
            });
        }

        let property = format!("write.{verb}.mode");
        Ok(match metadata.properties.get(&property) {
            Some(name) => Self {
                mode: WriteMode::parse(name.trim(), verb)?,
                reason: ModeReason::Property(property),
            },
            None => Self {
                mode: WriteMode::CopyOnWrite,
                reason: ModeReason::Default(property),
            },
        })
    }

    /// Fails if the page is to write the files with which this mode takes rows out, and cannot.
    pub(super) fn check_can_remove_rows(
        &self,
        context: ActionContext,
        base: &BaseVersion,
    ) -> Result<()> {
        if context.is_handed_off(Some(base)) {
            return Ok(());
        }
        match self.mode {
            WriteMode::CopyOnWrite => check_can_write_data(base),
            WriteMode::MergeOnRead => check_can_write_deletes(base),
        }
    }

    /// Does as [`Self::check_can_remove_rows`], for a change that also adds rows.
    pub(super) fn check_can_replace_rows(
        &self,
        context: ActionContext,
        base: &BaseVersion,
    ) -> Result<()> {
        if !context.is_handed_off(Some(base)) {
            check_can_write_data(base)?;
        }
        self.check_can_remove_rows(context, base)
    }
}

/// What taking some rows out would write, under each mode.
#[derive(PartialEq)]
pub struct ModeCosts {
    /// The data files that copy-on-write rewrites.
    pub rewritten: Amount,
    /// About how many other rows copy-on-write copies.
    pub copied_rows: u64,
    /// About how many bytes copy-on-write writes, new rows included.
    pub copy_on_write_bytes: u64,
    /// How many delete files or vectors merge-on-read leaves.
    pub delete_files: u64,
    /// Whether those are deletion vectors.
    pub has_vectors: bool,
    /// About how many bytes merge-on-read writes, new rows included.
    pub merge_on_read_bytes: u64,
}

impl ModeCosts {
    /// Estimates the costs from the manifests alone, or gives `None` if no file has a match.
    pub(super) fn estimate(
        base: &BaseVersion,
        matches: &MatchingRows,
        new_rows: u64,
    ) -> Result<Option<Self>> {
        if matches.files.is_empty() {
            return Ok(None);
        }
        let contents = &matches.contents;
        let table_bytes = contents.amount(contents.data_files()).bytes;
        let row_bytes =
            table_bytes as f64 / contents.record_count(contents.data_files()).max(1) as f64;
        let new_bytes = (new_rows as f64 * row_bytes) as u64;
        let has_vectors = base.metadata().format_version > 2;
        let empty_deletes_bytes = if has_vectors {
            DELETION_VECTOR_BYTES
        } else {
            DELETE_FILE_BYTES
        };

        let mut costs = Self {
            rewritten: contents.amount(&matches.files),
            copied_rows: 0,
            copy_on_write_bytes: new_bytes,
            delete_files: 0,
            has_vectors,
            merge_on_read_bytes: new_bytes,
        };
        for (entry, matching) in matches.files.iter().zip(&matches.positions) {
            let deleted_earlier = position_delete_count(contents, &[*entry])?;
            let file = contents.file(*entry);
            let rows = file.record_count.unwrap_or(0).max(matching.len());
            let remaining = (rows - matching.len()).saturating_sub(deleted_earlier);

            costs.copied_rows += remaining;
            costs.copy_on_write_bytes += (file.size as f64 * remaining as f64 / rows as f64) as u64;
            if matching.len() < rows {
                costs.delete_files += 1;
                costs.merge_on_read_bytes +=
                    empty_deletes_bytes + POSITION_BYTES * (rows - remaining);
            }
        }
        Ok(Some(costs))
    }
}
