//! Changing how a table is written.

use icesonde_core::quoting::Engine;
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::other_writers::danger_of_new_spec;
use icesonde_maintenance::rewrite_request::RewriteRequest;
use icesonde_maintenance::safeguards::specs_to_keep;
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::Statements;
use icesonde_spec::metrics_config::{DEFAULT_PROPERTY, MetricsConfig};
use icesonde_spec::partition::{PartitionField, Term, Transform};

use super::rewrite::rewrite_statement;
use super::writer::{
    StatementWriter, engine_statement, no_statement, note_only, statements_if_current,
};

pub(crate) const MODES: [&str; 3] = ["write.delete.mode", "write.update.mode", "write.merge.mode"];

pub(crate) fn write_mode(context: &SnapshotContext, mode: &str) -> Option<Statements> {
    statements_if_current(context, |writer, engine| match engine {
        Engine::Spark => engine_statement(
            [writer.set_properties(&MODES.map(|name| (name, mode.to_owned())))],
            "",
        ),
        _ => {
            no_statement("This engine always writes delete files, whatever the table's modes say.")
        }
    })
    .map(|all| {
        all.or_commit(Draft::new(
            "set-properties",
            [("set", MODES.map(|name| format!("{name}={mode}")).join("\n"))],
        ))
    })
}

pub(crate) fn collect_metrics(
    context: &SnapshotContext,
    rewrite: &RewriteRequest,
) -> Option<Statements> {
    statements_if_current(context, |writer, engine| {
        let mut advice = rewrite_statement(rewrite, writer, &specs_to_keep(context));
        let is_off = !MetricsConfig::of(&context.table.metadata)
            .default
            .has_bounds();
        match engine {
            _ if advice.sql.is_empty() => {}
            Engine::Spark if is_off => advice.sql.insert(
                0,
                writer.set_properties(&[(DEFAULT_PROPERTY, "truncate(16)".to_owned())]),
            ),
            _ if is_off => {
                return no_statement(
                    "The table's write.metadata.metrics.default must be changed first, which takes Spark.",
                );
            }
            _ => {}
        }
        advice
    })
}

fn expression(writer: &StatementWriter, term: &Term) -> Option<String> {
    writer.dialect.term(&writer.context.table.metadata, term)
}

/// `field` of the default spec gets the `coarser` transform or, with none, is dropped. Then all is rewritten.
pub(crate) fn repartition(
    context: &SnapshotContext,
    field: &PartitionField,
    coarser: Option<&Transform>,
    rewrite: &RewriteRequest,
) -> Option<Statements> {
    if let Some(danger) = danger_of_new_spec(
        &context.table.metadata,
        !context.equality_deletes().is_empty(),
    ) {
        let steps = "Stop that job first. Then change the partitioning, and optimise with the rows of older specs moved, under Change.";
        return note_only(
            context,
            &format!("There is no statement, as {danger}. {steps}"),
        );
    }
    let spec = context.default_spec()?;
    let new = coarser.map(|transform| Term {
        transform: transform.clone(),
        ..field.term.clone()
    });
    statements_if_current(context, |writer, engine| {
        let change = || match (engine, &new) {
            (Engine::Spark, Some(new)) => Some(format!(
                "REPLACE PARTITION FIELD {} WITH {}",
                expression(writer, &field.term)?,
                expression(writer, new)?
            )),
            (Engine::Spark, None) => Some(format!(
                "DROP PARTITION FIELD {}",
                expression(writer, &field.term)?
            )),
            (Engine::Trino, _) => {
                let terms = spec.fields.iter().filter_map(|one| {
                    if one == field {
                        new.as_ref()
                    } else {
                        Some(&one.term)
                    }
                });
                let terms = terms
                    .filter(|term| term.transform != Transform::Void)
                    .map(|term| Some(writer.dialect.string(&expression(writer, term)?)));
                Some(format!(
                    "SET PROPERTIES partitioning = ARRAY[{}]",
                    terms.collect::<Option<Vec<_>>>()?.join(", ")
                ))
            }
            (Engine::Athena, _) => None,
        };
        let Some(change) = change() else {
            return no_statement("This engine cannot change this table's partitioning.");
        };
        let mut advice = rewrite_statement(rewrite, writer, &[]);
        advice
            .sql
            .insert(0, format!("ALTER TABLE {} {change}", writer.table));
        advice
    })
}
