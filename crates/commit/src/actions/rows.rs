//! Deleting and updating by a condition, and what each way of doing so costs.

use arrow::compute::filter_record_batch;
use futures::TryStreamExt;
use icesonde_core::Result;
use icesonde_insight::maintenance::Deletes;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, Statements};
use icesonde_protocol::units::{bytes, count, counted};
use icesonde_reader::arrays::check_readable;
use icesonde_spec::manifest::Content;
use icesonde_spec::reserved::row_index_fields;
use icesonde_spec::schema::NestedField;

use super::Setting;
use super::condition::{Assignment, Condition, Found, alias};
use super::input::{COLUMNS_SHOWN, Trial, small_table};
use crate::bad_input;
use crate::base::Base;
use crate::data::source::Source;
use crate::data::{check_data_files, check_delete_files, masks, unwritable};
use crate::plan::Plan;
use crate::tasks::alteration::{Alteration, Matches, Mode};
use crate::translation::{Changed, Outcome, parse_expression};

const MODES: [(&str, Mode); 2] = [("copy-on-write", Mode::CopyOnWrite), ("merge-on-read", Mode::MergeOnRead)];
/// About what a position delete file takes when it is empty, and then for each row.
const DELETE_FILE_BYTES: u64 = 1200;
const POSITION_BYTES: u64 = 2;

/// The way to do it, and why. `verb` is that of `write.*.mode`.
pub(super) struct Way {
    mode: Mode,
    why: String,
    has_vectors: bool,
    is_handed_off: bool,
}

impl Way {
    pub fn of(setting: Setting, base: &Base, verb: &str) -> Result<Self> {
        let (metadata, property) = (base.metadata(), format!("write.{verb}.mode"));
        let (name, why) = match (setting.text("mode"), metadata.properties.get(&property)) {
            (Some(asked), _) => (asked, "as you chose".to_owned()),
            _ if metadata.format_version == 1 => (MODES[0].0, "as format version 1 has no delete files".to_owned()),
            (None, Some(own)) => (own.trim(), format!("as the table's {property} says")),
            (None, None) => (MODES[0].0, format!("which is the default, as the table has no {property}")),
        };
        match MODES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some((_, Mode::MergeOnRead)) if metadata.format_version == 1 => {
                Err(bad_input("format version 1 has no delete files").remedy("Choose copy-on-write."))
            }
            Some((_, mode)) => Ok(Self {
                mode: *mode,
                why,
                has_vectors: metadata.format_version > 2,
                is_handed_off: setting.is_handed_off(Some(base)),
            }),
            None => Err(bad_input(format!("{name} is neither copy-on-write nor merge-on-read"))
                .remedy(format!("Choose one, or correct {property}."))),
        }
    }

    /// Whether the page can write the files with which this way takes rows out.
    pub fn check(&self, base: &Base, adds_rows: bool) -> Result<()> {
        match self.mode {
            _ if self.is_handed_off => Ok(()),
            Mode::CopyOnWrite => check_data_files(base),
            Mode::MergeOnRead if adds_rows => check_data_files(base).and_then(|()| check_delete_files(base)),
            Mode::MergeOnRead => check_delete_files(base),
        }
    }

    /// What holds for the page's own commit, and not for an engine's.
    pub fn aside(&self, text: &str) -> Option<Block> {
        (!self.is_handed_off).then(|| Block::Aside(text.to_owned()))
    }

    /// Shows both ways' costs.
    pub fn plan(&self, title: String, matches: Matches, new_rows: Option<Source>) -> Result<Plan> {
        let Matches { contents, files, positions, .. } = &matches;
        let row_bytes = contents.amount(contents.data()).bytes as f64 / contents.rows(contents.data()).max(1) as f64;
        let new_bytes = (new_rows.as_ref().map_or(0, |source| source.rows) as f64 * row_bytes) as u64;
        let (mut copied_rows, mut copied_bytes, mut masked, mut mask_bytes) = (0, 0, 0, 0);
        for (file, gone) in files.iter().zip(positions) {
            let deletes = contents.deletes_of([file])?;
            let earlier = contents
                .rows(deletes.iter().filter(|place| contents.file(**place).content == Content::PositionDeletes));
            let (size, rows) = (contents.file(*file).size, contents.file(*file).rows.unwrap_or(0).max(gone.len()));
            let left = (rows - gone.len()).saturating_sub(earlier);
            (copied_rows, copied_bytes) =
                (copied_rows + left, copied_bytes + (size as f64 * left as f64 / rows as f64) as u64);
            if gone.len() < rows {
                masked += 1;
                mask_bytes += if self.has_vectors { 300 } else { DELETE_FILE_BYTES } + POSITION_BYTES * (rows - left);
            }
        }
        let about = |text: String| Cell::text(format!("≈ {text}"));
        let (noun, rewritten) =
            (if self.has_vectors { "deletion vector" } else { "position delete file" }, contents.amount(files));
        let costs = [
            [
                Cell::text(MODES[0].0),
                Cell::text(rewritten.text("file")),
                about(count(copied_rows)),
                about(bytes(copied_bytes + new_bytes)),
                Cell::text("nothing"),
            ],
            [
                Cell::text(MODES[1].0),
                Cell::text("none"),
                Cell::text("0"),
                about(bytes(mask_bytes + new_bytes)),
                Cell::text(counted(masked, noun)),
            ],
        ];
        let (has_matches, chosen) = (
            !files.is_empty() && !self.is_handed_off,
            format!("It is done by {}, {}.", MODES[self.mode as usize].0, self.why),
        );
        let plan = Plan::doing(title, Alteration { matches: Some((matches, self.mode)), new_rows });
        Ok(match has_matches {
            true => plan
                .text(chosen)
                .table(["Way", "Data rewritten", "Other rows copied", "Written", "Left for readers"], costs),
            false => plan,
        })
    }
}

const GUARDED: &str = "The commit fails if another one first adds rows or deletes that may match, or removes one of these files. A rollback undoes it until the earlier snapshots expire.";

/// A DELETE or, with assignments, an UPDATE.
async fn statements(
    setting: Setting<'_>,
    base: &Base,
    condition: &Condition,
    assignments: &[Assignment],
) -> Result<Statements> {
    let (schema, name) = (base.schema()?, setting.target.subject.name.last().map_or("", String::as_str));
    let (changed, filter) = (
        Changed { alias: alias(setting), name, schema, specs: &base.metadata().partition_specs },
        parse_expression(&condition.sql),
    );
    let values = Vec::from_iter(assignments.iter().map(|one| parse_expression(&one.sql)));
    let tables = setting.tables_of(values.iter().chain([&filter]).flatten()).await;
    Ok(setting.translated(&tables, "", |translator, table| {
        let filter = translator.row_filter(&changed, &filter.clone()?, condition.is_plain_with(assignments))?;
        let set = assignments
            .iter()
            .zip(&values)
            .map(|(one, value)| translator.assignment(&changed, &schema.fields[one.place], &value.clone()?));
        Ok(vec![match set.collect::<Outcome<Vec<_>>>()?.join(", ") {
            set if set.is_empty() => format!("DELETE FROM {table} WHERE {filter}"),
            set => format!("UPDATE {table} SET {set} WHERE {filter}"),
        }])
    }))
}

fn found_in(matches: &Matches) -> String {
    let all = matches.contents.data().len() as u64;
    format!("The condition matches in {} of {}.", count(matches.files.len() as u64), counted(all, "data file"))
}

/// A few of the rows of the first file, in the columns that can be read.
async fn first_rows(matches: &Matches, fields: &[NestedField]) -> Result<Option<Block>> {
    let shown = fields.iter().filter(|field| check_readable(field).is_ok()).take(COLUMNS_SHOWN);
    let columns = Vec::from_iter(shown.cloned().chain(row_index_fields()));
    let (width, files) = (columns.len() - row_index_fields().len(), &matches.files[..1]);
    let mut batches = matches.contents.scan(files, columns, matches.predicate.clone(), Deletes::Ignored)?;
    while let Some(batch) = batches.try_next().await? {
        let is_match = |(_, position)| Some(matches.positions[0].contains(position));
        let own = filter_record_batch(&batch, &masks::places(&batch).map(is_match).collect()).map_err(unwritable)?;
        if own.num_rows() > 0 {
            return Ok(Some(small_table(&own, 0..width)));
        }
    }
    Ok(None)
}

pub(super) async fn delete(setting: Setting<'_>, base: &Base) -> Result<Plan> {
    const TITLE: &str = "Delete rows";
    let (condition, way) = (Condition::of(setting, base)?, Way::of(setting, base, "delete")?);
    let planning = async {
        way.check(base, false)?;
        let said = condition.said();
        let Found { matches, notes, .. } = condition.find(setting, base, None).await?;
        let notes = notes.into_iter().map(Block::Warning);
        if matches.rows() == 0 {
            return Ok(Plan::nothing(TITLE, "No row matches.").with(notes));
        }
        let (found, is_all) = (found_in(&matches), matches.rows() == matches.contents.rows(matches.contents.data()));
        let captioned = |table| [table, Block::Aside("The first of the rows that go.".to_owned())];
        let first = first_rows(&matches, &base.schema()?.fields).await?;
        let mut plan = way.plan(format!("Delete {}", counted(matches.rows(), "row")), matches, None)?;
        plan.blocks.splice(0..0, [said].into_iter().chain(notes).chain(first.into_iter().flat_map(captioned)));
        Ok(plan.remark(is_all.then_some("That is every row of the table.")).aside(found).with(way.aside(GUARDED)))
    };
    setting.or_hand_off(Some(base), TITLE, statements(setting, base, &condition, &[]), planning).await
}

pub(super) async fn update(setting: Setting<'_>, base: &Base) -> Result<Plan> {
    const TITLE: &str = "Update rows";
    let (schema, assignments) = (base.schema()?, Assignment::all(setting, base)?);
    let (condition, way) = (Condition::of(setting, base)?, Way::of(setting, base, "update")?);
    let planning = async {
        way.check(base, true)?;
        let said = condition.said();
        let Found { matches, changed: Some(changed), notes } =
            condition.find(setting, base, Some(&assignments)).await?
        else {
            return Err(super::missing("what to set"));
        };
        let notes = notes.into_iter().map(Block::Warning);
        if matches.rows() == 0 {
            return Ok(Plan::nothing(TITLE, "No row matches.").with(notes));
        }
        let (trial, found) = (Trial::of(setting, &changed, base.spec()?).await?, found_in(&matches));
        // The first column is likely to tell the rows apart.
        let shown = indexmap::IndexSet::<_>::from_iter(
            [0].into_iter().chain(assignments.iter().map(|one| one.place)).chain(0..schema.fields.len()),
        );
        let mut plan = way.plan(format!("Update {}", counted(matches.rows(), "row")), matches, Some(changed))?;
        plan.blocks.splice(0..0, [said].into_iter().chain(notes));
        Ok(plan.aside(found).with(way.aside(GUARDED)).sample(&trial, shown.into_iter()))
    };
    setting.or_hand_off(Some(base), TITLE, statements(setting, base, &condition, &assignments), planning).await
}
