//! Previews of appends, upserts, updates and deletes.

use icesonde_core::units::{bytes, count, counted, shorten};
use icesonde_core::{Problem, file_name};
use icesonde_protocol::cell::Cell;
use icesonde_spec::schema::Schema;
use icesonde_transaction::actions::append::{AppendPlan, AppendedRows};
use icesonde_transaction::actions::change_rows::RowsPlan;
use icesonde_transaction::actions::input::{NewRows, RowInput};
use icesonde_transaction::actions::limit::RowsRead;
use icesonde_transaction::actions::upsert::{MatchedKeys, UpsertPlan};
use icesonde_transaction::actions::write_mode::{ModeCosts, ModeReason, WriteModeChoice};
use icesonde_transaction::tasks::row_delta::WriteMode;

use super::builder::Preview;

const GUARDED: &str = "The commit fails if another one first adds rows or deletes that may match, or removes one of these files. A rollback undoes it until the earlier snapshots expire.";

const GUARDED_BY_KEY: &str = "The commit fails if another one first adds rows or deletes whose keys may lie in the same range, or removes one of these files.";

/// Where the change is not the page's to make, no refusal says why the rows were not read.
pub(super) fn uncounted(
    title: impl Into<String>,
    reason: &Problem,
    is_handed_off: bool,
) -> Preview {
    Preview::new(title).text(if is_handed_off {
        format!("The rows have not been counted, as {}.", reason.detail)
    } else {
        "The rows have not been counted.".to_owned()
    })
}

fn input_name(input: &RowInput) -> &str {
    match input {
        RowInput::Files(location, _) => file_name(location),
        RowInput::Query(_) => "a query",
    }
}

/// How many rows come from where, and into how many partitions.
pub(super) fn with_new_rows(preview: Preview, input: &RowInput, new_rows: &NewRows) -> Preview {
    let size = if new_rows.file_bytes > 0 {
        format!(", {}", bytes(new_rows.file_bytes))
    } else {
        String::new()
    };
    let (mark, note) = if new_rows.trial.is_whole {
        ("", "each with one file or more")
    } else {
        ("≥ ", "in the first rows")
    };
    preview
        .stats([
            (
                "Rows",
                count(new_rows.rows),
                format!("from {}{size}", input_name(input)),
            ),
            (
                "Partitions",
                format!("{mark}{}", count(new_rows.trial.partitions as u64)),
                note.to_owned(),
            ),
        ])
        .notes(&new_rows.notes)
}

pub(super) fn append(plan: &AppendPlan, schema: &Schema, is_handed_off: bool) -> Preview {
    const TITLE: &str = "Append rows";
    let AppendedRows { new_rows, lacking } = match &plan.appended {
        RowsRead::No(reason) => return uncounted(TITLE, reason, is_handed_off),
        RowsRead::Yes(None) => return Preview::new(TITLE).text("There are no rows to append."),
        RowsRead::Yes(Some(appended)) => appended,
    };
    with_new_rows(
        Preview::new(format!("Append {}", counted(new_rows.rows, "row"))),
        &plan.input,
        new_rows,
    )
    .warn_if(
        !lacking.is_empty(),
        format!(
            "The rows lack {}, which will be null or have a default.",
            lacking.join(", ")
        ),
    )
    .sample(&new_rows.trial, 0..schema.fields.len())
}

pub(super) fn upsert(plan: &UpsertPlan, schema: &Schema, is_handed_off: bool) -> Preview {
    const TITLE: &str = "Upsert rows";
    let MatchedKeys {
        new_rows,
        replacing,
        replaced,
        costs,
    } = match &plan.matched {
        RowsRead::No(reason) => return uncounted(TITLE, reason, is_handed_off),
        RowsRead::Yes(None) => return Preview::new(TITLE).text("There are no rows to upsert."),
        RowsRead::Yes(Some(matched)) => matched,
    };
    let twins = (replaced > replacing).then(|| {
        format!(
            "Some keys are in the table more than once, so {} make way for {}.",
            counted(*replaced, "row"),
            count(*replacing)
        )
    });
    let mut preview = Preview::new(format!(
        "Upsert {} from {}",
        counted(new_rows.rows, "row"),
        input_name(&plan.input)
    ))
    .leading_warning(twins)
    .stats([
        (
            "Updated",
            count(*replacing),
            "their keys are in the table".to_owned(),
        ),
        (
            "Inserted",
            count(new_rows.rows - replacing),
            "their keys are new".to_owned(),
        ),
    ]);
    if !is_handed_off {
        preview = with_costs(preview, &plan.mode, costs.as_ref()).aside(GUARDED_BY_KEY);
    }
    preview
        .notes(&new_rows.notes)
        .sample(&new_rows.trial, 0..schema.fields.len())
}

/// A delete or an update.
pub(super) fn change(plan: &RowsPlan, schema: &Schema, is_handed_off: bool) -> Preview {
    let is_delete = plan.assignments.is_empty();
    let verb = if is_delete { "Delete" } else { "Update" };
    let matched = match &plan.matched {
        RowsRead::No(reason) => return uncounted(format!("{verb} rows"), reason, is_handed_off),
        RowsRead::Yes(matched) => matched,
    };
    if matched.rows == 0 {
        return Preview::new(format!("{verb} rows"))
            .text("No row matches.")
            .notes(&matched.notes);
    }
    let mut preview = Preview::new(format!("{verb} {}", counted(matched.rows, "row")))
        .leading_warning(
            (is_delete && matched.is_every_row).then_some("That is every row of the table."),
        )
        .text(format!("Where {}", shorten(&plan.condition.sql, 300)))
        .notes(&matched.notes);
    if let Some(first) = &matched.first_deleted {
        preview = preview
            .rows(first, 0..first.num_columns())
            .aside("The first of the rows that go.");
    }
    let found = format!(
        "The condition matches in {} of {}.",
        count(matched.files),
        counted(matched.all_files, "data file")
    );
    preview = if is_handed_off {
        preview.aside(found)
    } else {
        with_costs(preview, &plan.mode, matched.costs.as_ref())
            .aside(found)
            .aside(GUARDED)
    };
    let Some(trial) = &matched.updated else {
        return preview;
    };
    // The first column is likely to tell the rows apart.
    let assigned = plan.assignments.iter().map(|assignment| assignment.place);
    let shown: indexmap::IndexSet<_> = [0]
        .into_iter()
        .chain(assigned)
        .chain(0..schema.fields.len())
        .collect();
    preview.sample(trial, shown.into_iter())
}

/// Says which mode is used, and shows what both would cost.
fn with_costs(preview: Preview, mode: &WriteModeChoice, costs: Option<&ModeCosts>) -> Preview {
    let Some(costs) = costs else { return preview };
    let why = match &mode.reason {
        ModeReason::Chosen => "as you chose".to_owned(),
        ModeReason::FormatVersion => "as format version 1 has no delete files".to_owned(),
        ModeReason::Property(property) => format!("as the table's {property} says"),
        ModeReason::Default(property) => {
            format!("which is the default, as the table has no {property}")
        }
    };
    let about = |text: String| Cell::text(format!("≈ {text}"));
    let noun = if costs.has_vectors {
        "deletion vector"
    } else {
        "position delete file"
    };
    let rows = [
        [
            Cell::text(WriteMode::CopyOnWrite.name()),
            Cell::text(costs.rewritten.text("file")),
            about(count(costs.copied_rows)),
            about(bytes(costs.copy_on_write_bytes)),
            Cell::text("nothing"),
        ],
        [
            Cell::text(WriteMode::MergeOnRead.name()),
            Cell::text("none"),
            Cell::text("0"),
            about(bytes(costs.merge_on_read_bytes)),
            Cell::text(counted(costs.delete_files, noun)),
        ],
    ];
    preview
        .text(format!("It is done by {}, {why}.", mode.mode.name()))
        .table(
            [
                "Way",
                "Data rewritten",
                "Other rows copied",
                "Written",
                "Left for readers",
            ],
            rows,
        )
}
