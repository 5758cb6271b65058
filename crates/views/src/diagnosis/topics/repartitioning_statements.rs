//! Writes the sections of the Repartitioning view that change the spec, and then move the rows.

use icesonde_maintenance::other_writers::danger_of_new_spec;
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_maintenance::safeguards::data_rewrite_refusal;
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::Statements;
use icesonde_spec::partition::{PartitionSpec, Term};
use icesonde_transaction::actions::update_spec::live_terms;

use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::statements::layout::{CANNOT_REPARTITION, alter_and_rewrite};
use crate::statements::rewrite::rewrite_statements;
use crate::statements::writer::{
    StatementWriter, engine_statement, no_statement, note_only, refused_statements,
    statements_if_current,
};

/// Writes each step that is still to do. `fields` is the text that `spec` was read from.
pub(super) fn write(
    analysis: &Analysis,
    spec: &PartitionSpec,
    fields: &str,
    report: &mut TopicReport,
) {
    let new = live_terms(spec);
    let has_same_terms = |other: Option<&PartitionSpec>| {
        let other = other.map(live_terms).unwrap_or_default();
        other.len() == new.len() && other.iter().all(|term| new.contains(term))
    };
    let is_current = has_same_terms(analysis.default_spec());
    let to_move = analysis
        .partitions()
        .map(|(id, _)| id)
        .filter(|id| !is_current || !has_same_terms(analysis.spec_of(*id)));
    let rewrite = RewriteRequest::for_all_files(analysis, RewriteOrder::BinPack, to_move.collect());

    report.section(
        "Change the partition spec",
        "applies only to newly written files",
    );
    if is_current {
        report.text("The table already has this partition spec.");
    } else {
        let has_equality_deletes = !analysis.equality_deletes().is_empty();
        let draft = Draft::new("set-partitioning", [("fields", fields.to_owned())]);
        if let Some(danger) = danger_of_new_spec(&analysis.table.metadata, has_equality_deletes) {
            let note = format!(
                "No SQL is generated, because {danger}. Stop that job first. Then use Change to \
                 set the partition spec, and to compact the files of older specs into the new spec."
            );
            report.statements(
                note_only(analysis, &note).map(|statements| statements.with_draft(draft)),
            );
            return;
        }
        report
            .statements(change_spec(analysis, &new).map(|statements| statements.with_draft(draft)));
    }
    if rewrite.partitions.is_empty() {
        return;
    }

    if is_current {
        report
            .section(
                "Rewrite existing data",
                "files that still use older partition specs",
            )
            .statements(rewrite_statements(&rewrite, analysis));
    } else {
        report
            .section(
                "Change the spec and rewrite existing data",
                "run this instead of the SQL above",
            )
            .statements(change_spec_and_rewrite(analysis, &new, &rewrite));
    }
}

fn alter_sql(writer: &StatementWriter, new: &[&Term]) -> Option<Vec<String>> {
    let metadata = &writer.context.table.metadata;
    writer
        .dialect
        .change_partitioning(metadata, &writer.table, new)
}

fn change_spec(analysis: &Analysis, new: &[&Term]) -> Option<Statements> {
    statements_if_current(analysis, |writer, _| match alter_sql(writer, new) {
        Some(sql) => engine_statement(sql, ""),
        None => no_statement(CANNOT_REPARTITION),
    })
}

/// The rewrite never comes without the change, as it would only copy the files of today's spec.
fn change_spec_and_rewrite(
    analysis: &Analysis,
    new: &[&Term],
    rewrite: &RewriteRequest,
) -> Option<Statements> {
    if let Some(reason) = data_rewrite_refusal(analysis) {
        return refused_statements(analysis, &reason);
    }
    statements_if_current(analysis, |writer, _| {
        alter_and_rewrite(writer, alter_sql(writer, new), rewrite, None)
    })
}
