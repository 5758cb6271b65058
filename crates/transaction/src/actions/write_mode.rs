//! Copy-on-write or merge-on-read: which one a change uses, and what each would cost.

use icesonde_core::amount::Amount;
use icesonde_core::{Problem, Result};
use icesonde_spec::manifest::FileContent;

use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::support::{check_data_files, check_delete_files};
use crate::tasks::matching_rows::MatchingRows;
use crate::tasks::row_delta::WriteMode;

/// About what a position delete file takes when it is empty, and then for each row.
const DELETE_FILE_BYTES: u64 = 1200;

const POSITION_BYTES: u64 = 2;

/// How a change takes rows out, and why.
#[derive(PartialEq)]
pub struct WriteModeChoice {
    /// Copy-on-write or merge-on-read.
    pub mode: WriteMode,
    /// What has decided that.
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

/// What taking some rows out would write, under each mode.
#[derive(PartialEq)]
pub struct ModeCosts {
    /// The data files that copy-on-write rewrites.
    pub rewritten: Amount,
    /// About how many other rows it copies.
    pub copied_rows: u64,
    /// About how many bytes it writes, new rows included.
    pub copy_on_write_bytes: u64,
    /// How many delete files or vectors merge-on-read leaves.
    pub delete_files: u64,
    /// Whether those are deletion vectors.
    pub has_vectors: bool,
    /// About how many bytes it writes, new rows included.
    pub merge_on_read_bytes: u64,
}

impl WriteModeChoice {
    /// `verb` is that of the `write.*.mode` property that holds unless a mode is chosen.
    pub(super) fn of(chosen: Option<WriteMode>, base: &BaseVersion, verb: &str) -> Result<Self> {
        let metadata = base.metadata();
        let property = format!("write.{verb}.mode");
        let (mode, reason) = match (chosen, metadata.properties.get(&property)) {
            (Some(WriteMode::MergeOnRead), _) if metadata.format_version == 1 => {
                return Err(Problem::bad_input("format version 1 has no delete files")
                    .remedy("Choose copy-on-write."));
            }
            (Some(mode), _) => (mode, ModeReason::Chosen),
            _ if metadata.format_version == 1 => {
                (WriteMode::CopyOnWrite, ModeReason::FormatVersion)
            }
            (None, Some(name)) => (
                WriteMode::parse(name.trim(), verb)?,
                ModeReason::Property(property),
            ),
            (None, None) => (WriteMode::CopyOnWrite, ModeReason::Default(property)),
        };
        Ok(Self { mode, reason })
    }

    /// Fails unless the page can write the files with which this mode takes rows out.
    pub(super) fn check_removing(&self, context: ActionContext, base: &BaseVersion) -> Result<()> {
        match self.mode {
            _ if context.is_handed_off(Some(base)) => Ok(()),
            WriteMode::CopyOnWrite => check_data_files(base),
            WriteMode::MergeOnRead => check_delete_files(base),
        }
    }

    /// As [`Self::check_removing`], for a change that also adds rows.
    pub(super) fn check_replacing(&self, context: ActionContext, base: &BaseVersion) -> Result<()> {
        if !context.is_handed_off(Some(base)) {
            check_data_files(base)?;
        }
        self.check_removing(context, base)
    }
}

impl ModeCosts {
    /// Gives `None` if no file has a match.
    pub(super) fn of(
        base: &BaseVersion,
        matches: &MatchingRows,
        new_rows: u64,
    ) -> Result<Option<Self>> {
        let MatchingRows {
            contents,
            files,
            positions,
            ..
        } = matches;
        let row_bytes = contents.amount(contents.data()).bytes as f64
            / contents.rows(contents.data()).max(1) as f64;
        let new_bytes = (new_rows as f64 * row_bytes) as u64;
        let has_vectors = base.metadata().format_version > 2;
        let mut costs = Self {
            rewritten: contents.amount(files),
            copied_rows: 0,
            copy_on_write_bytes: new_bytes,
            delete_files: 0,
            has_vectors,
            merge_on_read_bytes: new_bytes,
        };
        for (place, gone) in files.iter().zip(positions) {
            let deletes = contents.deletes_of([place])?;
            let earlier =
                contents.rows(deletes.iter().filter(|delete| {
                    contents.file(**delete).content == FileContent::PositionDeletes
                }));
            let file = contents.file(*place);
            let rows = file.rows.unwrap_or(0).max(gone.len());
            let left = (rows - gone.len()).saturating_sub(earlier);
            costs.copied_rows += left;
            costs.copy_on_write_bytes += (file.size as f64 * left as f64 / rows as f64) as u64;
            if gone.len() < rows {
                costs.delete_files += 1;
                costs.merge_on_read_bytes += if has_vectors { 300 } else { DELETE_FILE_BYTES }
                    + POSITION_BYTES * (rows - left);
            }
        }
        Ok((!files.is_empty()).then_some(costs))
    }
}
