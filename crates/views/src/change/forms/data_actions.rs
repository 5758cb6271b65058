//! Parses the forms that change rows, rewrite files or clean up.

use icesonde_core::{Problem, Result};
use icesonde_dialect::dml::{InsertColumns, RowCondition};
use icesonde_dialect::{ddl, dml, snippets};
use icesonde_external::CsvOptions;
use icesonde_maintenance::bin_pack::BinPackOptions;
use icesonde_transaction::action::Action;
use icesonde_transaction::actions::append::Append;
use icesonde_transaction::actions::change_rows::ChangeRows;
use icesonde_transaction::actions::drop_partitions::DropPartitions;
use icesonde_transaction::actions::input::{LOCAL_FILE_SCHEME, RowInput};
use icesonde_transaction::actions::rewrite_data_files::{RewriteDataFiles, RewriteKind};
use icesonde_transaction::actions::upsert::Upsert;
use icesonde_transaction::context::missing_value;
use icesonde_transaction::tasks::row_delta::WriteMode;

use super::properties;
use super::values::FormValues;
use crate::options::Options;

/// The options of the bin-pack planner that the field `options` takes.
const PLANNER_OPTIONS: [&str; 7] = [
    "min-file-size-bytes",
    "max-file-size-bytes",
    "min-input-files",
    "delete-file-threshold",
    "delete-ratio-threshold",
    "max-file-group-size-bytes",
    "rewrite-all",
];

/// Finds where the rows come from, in a form that takes either a file or a query.
///
/// A source that is no URL is the name of a file that was dropped on the page.
pub(super) fn row_input(values: FormValues) -> Result<RowInput> {
    let csv_settings = CsvOptions::NAMES
        .into_iter()
        .filter_map(|name| Some((name, values.options.text(name)?)));
    let csv = CsvOptions::parse(csv_settings)?;
    match (values.text("source"), values.options.text("query")) {
        (Some(name), None) if !name.contains("://") => Ok(RowInput::Files {
            location: format!("{LOCAL_FILE_SCHEME}files/{name}"),
            csv,
        }),
        (Some(location), None) => {
            let location = location.trim_end_matches(['/', '*']);
            Ok(RowInput::Files {
                location: location.to_owned(),
                csv,
            })
        }
        (None, Some(sql)) => query_input(sql, csv),
        (None, None) => Err(missing_value("a file or a query")),
        (Some(_), Some(_)) => Err(Problem::bad_input("both a file and a query are given")
            .with_remedy("Clear either the file or the query. A query can read the file by name.")),
    }
}

/// Takes a query as the source of rows. A query of nothing but one whole file is that file.
pub(crate) fn query_input(sql: &str, csv: CsvOptions) -> Result<RowInput> {
    let sql = snippets::normalized(sql)?;
    match snippets::select_all_location(&sql) {
        Some(location) => Ok(RowInput::Files { location, csv }),
        None if csv == CsvOptions::default() => Ok(RowInput::Query(sql)),
        None => Err(
            Problem::bad_input("the form's CSV settings do not apply to a query").with_remedy(
                "Clear the CSV settings, and pass them to read_csv('file', …) in the query.",
            ),
        ),
    }
}

/// Parses the chosen mode, if any. `verb` is that of the `write.*.mode` property that else holds.
fn write_mode(values: FormValues, verb: &str) -> Result<Option<WriteMode>> {
    values
        .text("mode")
        .map(|name| WriteMode::parse(name, verb))
        .transpose()
}

/// Parses the form `append`. Only a query's columns may go in by position or by a list.
pub(super) fn append(values: FormValues) -> Result<Action> {
    let input = row_input(values)?;
    let columns = match values.options.text("into") {
        None => InsertColumns::ByName,
        Some(_) if values.text("source").is_some() => {
            return Err(Problem::bad_input(
                "a file's columns are always matched to the table's by name",
            )
            .with_remedy(
                "Clear \"Target columns for a query\", or use a query that reads the file.",
            ));
        }
        Some("*") => InsertColumns::ByPosition,
        Some(list) => InsertColumns::Listed(snippets::parse_column_list(list)?),
    };
    Ok(Action::Append(Append {
        input,
        columns,
        limit: values.limit()?,
    }))
}

/// Parses the form `upsert`.
pub(super) fn upsert(values: FormValues) -> Result<Action> {
    let key = values.options.text("key");
    Ok(Action::Upsert(Upsert {
        input: row_input(values)?,
        key: key.map(snippets::parse_column_list).transpose()?,
        mode: write_mode(values, "merge")?,
        limit: values.limit()?,
    }))
}

fn row_condition(values: FormValues) -> Result<RowCondition> {
    Ok(RowCondition {
        sql: snippets::normalized_condition(values.raw("where"))?,
        alias: values.options.text("as").unwrap_or("t").to_owned(),
    })
}

/// Parses the form `update`.
pub(super) fn update(values: FormValues) -> Result<Action> {
    let assignments = dml::parse_assignments(values.raw("set"))?;
    Ok(Action::ChangeRows(ChangeRows {
        condition: row_condition(values)?,
        assignments,
        mode: write_mode(values, "update")?,
        limit: values.limit()?,
    }))
}

/// Parses the form `delete`, as a change of rows with no assignments.
pub(super) fn delete(values: FormValues) -> Result<Action> {
    Ok(Action::ChangeRows(ChangeRows {
        condition: row_condition(values)?,
        assignments: Vec::new(),
        mode: write_mode(values, "delete")?,
        limit: values.limit()?,
    }))
}

fn rewrite_kind(values: FormValues) -> Result<RewriteKind> {
    match values.text("kind").unwrap_or("minor") {
        "minor" => Ok(RewriteKind::Minor),
        "major" => Ok(RewriteKind::Major),
        "full" => Ok(RewriteKind::Full),
        "bin-pack" => Ok(RewriteKind::BinPack),
        "sort" => Ok(RewriteKind::Sort),
        "z-order" => Ok(RewriteKind::ZOrder),
        _ => Err(Problem::bad_input(
            "the compaction strategy (kind) must be minor, major, full, bin-pack, sort or z-order",
        )),
    }
}

/// Parses the form `optimize`, which rewrites data files.
pub(super) fn optimize(values: FormValues) -> Result<Action> {
    let by = ddl::parse_sort_terms(values.raw("by"))?;
    let kind = rewrite_kind(values)?;
    let planner_options = Vec::from_iter(properties::parse(values.raw("options"))?);
    for (name, _) in &planner_options {
        if kind != RewriteKind::BinPack || !PLANNER_OPTIONS.contains(&name.as_str()) {
            let problem = Problem::bad_input(format!(
                "{name} is not an option of this compaction strategy"
            ));
            let known = PLANNER_OPTIONS.join(", ");
            return Err(problem.with_remedy(format!("Only bin-pack has options: {known}.")));
        }
    }

    let labels = values
        .raw("partitions")
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    Ok(Action::RewriteDataFiles(RewriteDataFiles {
        kind,
        sort_terms: by,
        options: BinPackOptions {
            target_size: values.options.size("target")?,
            ..Options(&planner_options).bin_pack()?
        },
        condition: values.raw("where").to_owned(),
        partitions: labels.map(str::to_owned).collect(),
        moves_older_specs: values.options.choice("older-specs", &["auto", "move"])? == "move",
        limit: values.limit()?,
    }))
}

/// Parses the form `rewrite-manifests`.
pub(super) fn rewrite_manifests(values: FormValues) -> Result<Action> {
    Ok(Action::RewriteManifests {
        target_size: values.options.size("target")?,
    })
}

/// Gives the action of the form `drop-dangling-deletes`, which has no fields.
pub(super) fn drop_dangling_deletes(_: FormValues) -> Result<Action> {
    Ok(Action::RemoveDanglingDeletes)
}

/// Parses the form `drop-partitions`, which must be given a date.
pub(super) fn drop_partitions(values: FormValues) -> Result<Action> {
    let before = values
        .options
        .instant("before")?
        .ok_or_else(|| Problem::bad_input("no date was given"))?;
    Ok(Action::DropPartitions(DropPartitions {
        column: values.options.text("date-column").map(str::to_owned),
        before,
    }))
}

/// Parses the form `expire-snapshots`, whose fields are the controls of the Retention view.
pub(super) fn expire_snapshots(values: FormValues) -> Result<Action> {
    Ok(Action::ExpireSnapshots(values.options.expire_snapshots()?))
}

/// Parses the form `remove-orphans`.
pub(super) fn remove_orphans(values: FormValues) -> Result<Action> {
    Ok(Action::RemoveOrphans {
        guard_ms: values.options.age_ms("guard")?,
    })
}
