//! Writes the statements that change how a table is written.

use icesonde_core::quoting::Engine;
use icesonde_maintenance::checks::files::Coarsening;
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::other_writers::danger_of_new_spec;
use icesonde_maintenance::rewrite_request::RewriteRequest;
use icesonde_maintenance::safeguards::specs_to_keep;
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::{EngineStatement, Statements};
use icesonde_protocol::prediction::{Certainty, TableMeasure};
use icesonde_spec::metrics_config::{DEFAULT_PROPERTY, MetricsConfig};
use icesonde_spec::partition::{PartitionField, PartitionSpec, Term};
use icesonde_transaction::actions::update_spec::live_terms;

use super::forecast::prediction;
use super::rewrite::rewrite_statement;
use super::trino_optimize::after_new_spec;
use super::writer::{
    StatementWriter, engine_statement, no_statement, note_only, statements_if_current,
};

/// The note of an engine that has no statement for a new spec.
pub(crate) const CANNOT_REPARTITION: &str = "This engine cannot change this table's partitioning.";

/// The properties that choose between copy-on-write and merge-on-read.
pub(crate) const MODE_PROPERTIES: [&str; 3] =
    ["write.delete.mode", "write.update.mode", "write.merge.mode"];

/// The property that chooses the format of new data files.
const FORMAT_PROPERTY: &str = "write.format.default";

/// Sets the mode of deletes, updates and merges alike.
pub(crate) fn write_mode(context: &SnapshotContext, mode: &str) -> Option<Statements> {
    let statements = statements_if_current(context, |writer, engine| {
        if engine != Engine::Spark {
            return no_statement(
                "This engine always writes delete files, whatever the table's write modes are.",
            );
        }
        let properties = MODE_PROPERTIES.map(|name| (name, mode.to_owned()));
        engine_statement([writer.set_properties(&properties)], "")
    })?;
    let lines = MODE_PROPERTIES.map(|name| format!("{name}={mode}"));
    Some(statements.with_draft(Draft::new("set-properties", [("set", lines.join("\n"))])))
}

/// Rewrites files so that they get bounds. First it turns the table's metrics on if they are off,
/// and has new files written as Parquet if they would be Avro, which has no bounds.
pub(crate) fn collect_metrics(
    context: &SnapshotContext,
    rewrite: &RewriteRequest,
) -> Option<Statements> {
    let metadata = &context.table.metadata;
    let mut properties = Vec::new();
    if !MetricsConfig::for_table(metadata).default.has_bounds() {
        properties.push((DEFAULT_PROPERTY, "truncate(16)".to_owned()));
    }
    let format = metadata.properties.get(FORMAT_PROPERTY);
    if format.is_some_and(|format| format.trim().eq_ignore_ascii_case("avro")) {
        properties.push((FORMAT_PROPERTY, "parquet".to_owned()));
    }

    statements_if_current(context, |writer, engine| {
        let mut statement = rewrite_statement(rewrite, writer, &specs_to_keep(context));
        if statement.sql.is_empty() {
            return statement;
        }
        let change = match (engine, &properties[..]) {
            (_, []) => return statement,
            (Engine::Spark, _) => writer.set_properties(&properties),
            (Engine::Trino, [(FORMAT_PROPERTY, _)]) => {
                format!(
                    "ALTER TABLE {} SET PROPERTIES format = 'PARQUET'",
                    writer.table
                )
            }
            (_, [(name, _), ..]) => {
                return no_statement(&format!(
                    "The table's {name} must be changed first, which requires Spark."
                ));
            }
        };
        statement.sql.insert(0, change);
        statement
    })
}

/// Makes a field of the default spec coarser, or drops it.
///
/// The statements then make `rewrite`, which moves the rows into the new partitions.
pub(crate) fn repartition(
    context: &SnapshotContext,
    coarsening: &Coarsening,
    rewrite: &RewriteRequest,
) -> Option<Statements> {
    let field = coarsening.field;
    let has_equality_deletes = !context.equality_deletes().is_empty();
    if let Some(danger) = danger_of_new_spec(&context.table.metadata, has_equality_deletes) {
        let steps = "Stop that job first. Then, under Change, change the partitioning and compact \
            the table, choosing to move the rows of older partition specs.";
        let note = format!("No SQL is generated, because {danger}. {steps}");
        return note_only(context, &note);
    }

    let spec = context.default_spec()?;
    let new_term = coarsening.coarser.as_ref().map(|transform| Term {
        transform: transform.clone(),
        ..field.term.clone()
    });
    statements_if_current(context, |writer, _| {
        let alter = alter_field(writer, spec, field, new_term.as_ref());
        alter_and_rewrite(writer, alter, rewrite, Some(coarsening.partitions_after))
    })
}

/// Puts the statements that change the spec, if the engine has any, before a rewrite of every row.
/// `partitions` is how many the new spec has, if they have been counted.
pub(crate) fn alter_and_rewrite(
    writer: &StatementWriter,
    alter: Option<Vec<String>>,
    rewrite: &RewriteRequest,
    partitions: Option<u64>,
) -> EngineStatement {
    let Some(alter) = alter else {
        return no_statement(CANNOT_REPARTITION);
    };
    let mut statement = rewrite_statement(rewrite, writer, &[]);
    if statement.sql.is_empty() {
        return statement;
    }
    if writer.dialect.engine == Engine::Trino {
        statement = after_new_spec(rewrite, writer, partitions);
    }
    // The rewrite's own forecast of data files is for the spec that is being replaced.
    statement
        .predictions
        .retain(|prediction| prediction.measure != TableMeasure::DataFiles);
    if let Some(files) = partitions
        && writer.context.live.totals().delete_files == 0
    {
        let least = prediction(TableMeasure::DataFiles, Certainty::AtLeast, files);
        statement.predictions.insert(0, least);
    }
    statement.sql.splice(..0, alter);
    statement
}

/// Replaces the field `changed` of the spec or, with no new term, drops it.
fn alter_field(
    writer: &StatementWriter,
    spec: &PartitionSpec,
    changed: &PartitionField,
    new_term: Option<&Term>,
) -> Option<Vec<String>> {
    let StatementWriter { dialect, table, .. } = writer;
    let metadata = &writer.context.table.metadata;
    if let (Engine::Spark, Some(new_term)) = (dialect.engine, new_term) {
        let old = dialect.partition_term(metadata, &changed.term)?;
        let new = dialect.partition_term(metadata, new_term)?;
        return Some(vec![format!(
            "ALTER TABLE {table} REPLACE PARTITION FIELD {old} WITH {new}"
        )]);
    }
    let old = live_terms(spec);
    let kept = |term| {
        if term == &changed.term {
            new_term
        } else {
            Some(term)
        }
    };
    let new: Vec<_> = old.iter().copied().filter_map(kept).collect();
    dialect.change_partitioning(metadata, table, &new)
}
