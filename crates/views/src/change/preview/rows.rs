//! Previews appends, upserts, updates and deletes.

use icesonde_core::units::{bytes, count, counted, shorten};
use icesonde_core::{Problem, file_name};
use icesonde_protocol::cell::Cell;
use icesonde_spec::schema::Schema;
use icesonde_transaction::actions::append::{AppendPlan, AppendedRows};
use icesonde_transaction::actions::change_rows::ChangeRowsPlan;
use icesonde_transaction::actions::input::{NewRows, RowInput};
use icesonde_transaction::actions::limit::RowsRead;
use icesonde_transaction::actions::upsert::{MatchedKeys, UpsertPlan};
use icesonde_transaction::actions::write_mode::{ModeCosts, ModeReason, WriteModeChoice};
use icesonde_transaction::tasks::row_delta::WriteMode;

use super::builder::Preview;
use crate::blocks::stat;

const GUARDED: &str = "The commit fails if another commit first adds rows or deletes that may \
                       match the condition, or removes one of these files. You can roll back until \
                       the earlier snapshots expire.";

const GUARDED_BY_KEY: &str = "The commit fails if another commit first adds rows or deletes whose \
                              keys may be in the same range, or removes one of the affected data \
                              files.";

/// Who is to commit a change of rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Committer {
    Page,
    /// The change takes no commit here, so it is only planned for another engine.
    OtherEngine,
}

/// Previews a change whose rows could not be read.
///
/// It gives the reason only for another engine's change. The page's own is refused, which says why.
pub(super) fn uncounted(
    title: impl Into<String>,
    reason: &Problem,
    committer: Committer,
) -> Preview {
    Preview::new(title).text(match committer {
        Committer::Page => "The rows have not been counted.".to_owned(),
        Committer::OtherEngine => format!("The rows have not been counted, as {}.", reason.detail),
    })
}

fn input_name(input: &RowInput) -> &str {
    match input {
        RowInput::Files { location, .. } => file_name(location),
        RowInput::Query(_) => "a query",
    }
}

/// Says how many rows come from where, and into how many partitions they go.
pub(super) fn with_new_rows(preview: Preview, input: &RowInput, new_rows: &NewRows) -> Preview {
    let size = if new_rows.file_bytes > 0 {
        format!(", {}", bytes(new_rows.file_bytes))
    } else {
        String::new()
    };
    let source = format!("from {}{size}", input_name(input));
    let rows = stat("Rows", count(new_rows.rows), source);

    let seen = count(new_rows.sample.partitions as u64);
    let partitions = if new_rows.sample.covers_all_rows {
        stat("Partitions", seen, "each gets at least one file")
    } else {
        stat("Partitions", format!("≥ {seen}"), "in the first rows")
    };
    preview.stats(vec![rows, partitions]).notes(&new_rows.notes)
}

/// Shows the first of the new rows, and warns of the columns that they lack.
pub(super) fn append(plan: &AppendPlan, schema: &Schema, committer: Committer) -> Preview {
    const TITLE: &str = "Append rows";
    let AppendedRows {
        new_rows,
        missing_columns: lacking,
    } = match &plan.appended {
        RowsRead::NotRead(reason) => return uncounted(TITLE, reason, committer),
        RowsRead::Read(None) => return Preview::new(TITLE).text("There are no rows to append."),
        RowsRead::Read(Some(appended)) => appended,
    };

    let preview = Preview::new(format!("Append {}", counted(new_rows.rows, "row")));
    let mut preview = with_new_rows(preview, &plan.input, new_rows);
    if !lacking.is_empty() {
        preview = preview.warn(format!(
            "The source rows are missing {}, which will be null or have a default value.",
            lacking.join(", ")
        ));
    }
    preview.sample(&new_rows.sample, 0..schema.fields.len())
}

/// Shows how many of the new rows replace others, and how many are added.
pub(super) fn upsert(plan: &UpsertPlan, schema: &Schema, committer: Committer) -> Preview {
    const TITLE: &str = "Upsert rows";
    let MatchedKeys {
        new_rows,
        replacing,
        replaced,
        costs,
    } = match &plan.matched {
        RowsRead::NotRead(reason) => return uncounted(TITLE, reason, committer),
        RowsRead::Read(None) => return Preview::new(TITLE).text("There are no rows to upsert."),
        RowsRead::Read(Some(matched)) => matched,
    };

    let rows = counted(new_rows.rows, "row");
    let mut preview = Preview::new(format!("Upsert {rows} from {}", input_name(&plan.input)));
    if replaced > replacing {
        preview = preview.leading_warning(format!(
            "Some keys are in the table more than once, so {} will be replaced by {}.",
            counted(*replaced, "row"),
            count(*replacing)
        ));
    }
    let inserted = new_rows.rows - replacing;
    preview = preview.stats(vec![
        stat(
            "Rows updated",
            count(*replacing),
            "key is already in the table",
        ),
        stat("Rows inserted", count(inserted), "key is new"),
    ]);
    if committer == Committer::Page {
        preview = with_costs(preview, &plan.mode, costs.as_ref()).aside(GUARDED_BY_KEY);
    }
    preview
        .notes(&new_rows.notes)
        .sample(&new_rows.sample, 0..schema.fields.len())
}

/// Shows the rows that a delete or an update matches, and what it costs to change them.
pub(super) fn change(plan: &ChangeRowsPlan, schema: &Schema, committer: Committer) -> Preview {
    let is_delete = plan.assignments.is_empty();
    let verb = if is_delete { "Delete" } else { "Update" };
    let matched = match &plan.matched {
        RowsRead::NotRead(reason) => return uncounted(format!("{verb} rows"), reason, committer),
        RowsRead::Read(matched) => matched,
    };
    if matched.rows == 0 {
        return Preview::new(format!("{verb} rows"))
            .text("No row matches the condition.")
            .notes(&matched.notes);
    }

    let mut preview = Preview::new(format!("{verb} {}", counted(matched.rows, "row")))
        .text(format!("Where {}", shorten(&plan.condition.sql, 300)))
        .notes(&matched.notes);
    if is_delete && matched.is_every_row {
        preview = preview.leading_warning("The condition matches every row of the table.");
    }
    if let Some(first) = &matched.first_deleted {
        preview = preview
            .rows(first, 0..first.num_columns())
            .aside("These are the first rows that will be deleted.");
    }

    let files = format!(
        "The condition matches rows in {} of {}.",
        count(matched.files),
        counted(matched.table_files, "data file")
    );
    preview = match committer {
        Committer::Page => with_costs(preview, &plan.mode, matched.costs.as_ref())
            .aside(files)
            .aside(GUARDED),
        Committer::OtherEngine => preview.aside(files),
    };

    let Some(updated) = &matched.updated else {
        return preview;
    };
    // The first column is likely to tell the rows apart, and the assigned ones come next.
    let assigned = plan
        .assignments
        .iter()
        .map(|assignment| assignment.column_index);
    let columns: indexmap::IndexSet<_> = [0]
        .into_iter()
        .chain(assigned)
        .chain(0..schema.fields.len())
        .collect();
    preview.sample(updated, columns.into_iter())
}

/// Says which mode is used, and shows what both would cost. Without costs it adds nothing.
fn with_costs(preview: Preview, choice: &WriteModeChoice, costs: Option<&ModeCosts>) -> Preview {
    let Some(costs) = costs else { return preview };
    let reason = match &choice.reason {
        ModeReason::Chosen => "as you chose".to_owned(),
        ModeReason::FormatVersion => "as format version 1 has no delete files".to_owned(),
        ModeReason::Property(property) => format!("as set by the table property {property}"),
        ModeReason::Default(property) => {
            format!("which is the default, as the table does not set {property}")
        }
    };

    let estimate = |text: String| Cell::text(format!("≈ {text}"));
    let delete_noun = if costs.has_vectors {
        "deletion vector"
    } else {
        "position delete file"
    };
    let titles = [
        "Write mode",
        "Data rewritten",
        "Unchanged rows copied",
        "Bytes written",
        "Delete files added",
    ];
    let copy_on_write = [
        Cell::text(WriteMode::CopyOnWrite.name()),
        Cell::text(costs.rewritten.describe("file")),
        estimate(count(costs.copied_rows)),
        estimate(bytes(costs.copy_on_write_bytes)),
        Cell::text("none"),
    ];
    let merge_on_read = [
        Cell::text(WriteMode::MergeOnRead.name()),
        Cell::text("none"),
        Cell::text("0"),
        estimate(bytes(costs.merge_on_read_bytes)),
        Cell::text(counted(costs.delete_files, delete_noun)),
    ];
    preview
        .text(format!(
            "The write mode is {}, {reason}.",
            choice.mode.name()
        ))
        .table(titles, [copy_on_write, merge_on_read])
}
