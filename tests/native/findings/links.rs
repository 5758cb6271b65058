//! A finding and the view that it links to give the same figures, and the same statements.

use icesonde_core::units;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, Finding, Topic};

use super::PAIRS;
use crate::support::diagnosis::Diagnosis;
use crate::support::fixtures::{case, open_on_web};
use crate::support::table::Table;
use crate::support::{check_each, python};

/// Lists the inputs of a finding that its view must show, each with the label that it has there.
fn shared_figures(id: &str) -> &'static [(&'static str, &'static str)] {
    const AFTER: (&str, &str) = ("Data files after", "Data files after");
    const BYTES: (&str, &str) = ("Bytes rewritten", "Bytes rewritten");
    const BEFORE: (&str, &str) = ("Data files", "Data files now");
    const PARTITIONS: (&str, &str) = ("Partitions", "Partitions");
    const MEDIAN: (&str, &str) = ("Median partition", "Median partition");
    match id {
        "small-files" => &[BEFORE, ("Files to merge", "Files rewritten"), BYTES, AFTER],
        "oversized-files" => &[BEFORE, ("Files rewritten", "Files rewritten"), BYTES, AFTER],
        "delete-load" => &[
            ("Data files with deletes", "Data files with deletes"),
            ("Files rewritten", "Files rewritten"),
            BYTES,
            AFTER,
        ],
        "dangling-deletes" => &[
            ("Delete files", "Delete files"),
            ("Dangling delete files", "Dangling delete files"),
        ],
        "tiny-partitions" => &[PARTITIONS, MEDIAN],
        "partition-skew" => &[
            PARTITIONS,
            MEDIAN,
            ("Largest partition", "Largest partition"),
            ("Skewed partitions", "Skewed partitions"),
        ],
        "unsorted" => &[
            ("Partitions out of order", "Partitions out of order"),
            ("Max overlap depth", "Max overlap depth"),
        ],
        "no-statistics" => &[("Files without bounds", "Files without bounds")],
        "stale-snapshots" => &[("Snapshots to expire", "Snapshots to expire")],
        "bloated-metadata" => &[("Metadata file", "Metadata file")],
        "orphans" => &[
            ("In table location", "In table location"),
            ("Orphan candidates", "Orphan candidates"),
        ],
        _ => panic!("{id} links to a view of its own, so list the figures that they share"),
    }
}

fn input_text(finding: &Finding, label: &str) -> String {
    let input = finding.inputs.iter().find(|input| input.label == label);
    match &input.unwrap_or_else(|| panic!("no input {label}")).value {
        Cell::Count(count) => units::count(*count),
        Cell::Bytes(size) => units::bytes(*size),
        Cell::Text(text) => text.clone(),
        other => panic!("{other:?}"),
    }
}

fn shown(view: &Diagnosis, label: &str) -> String {
    let stats = view.blocks().flat_map(|block| match block {
        Block::Stats(stats) => &stats[..],
        _ => &[],
    });
    match Vec::from_iter(stats.filter(|stat| stat.label == label))[..] {
        [only] => only.value.clone(),
        _ => panic!("there is not just one {label} in:\n{}", view.text()),
    }
}

/// Follows the link of each of the table's findings, and returns their ids.
fn follow_links(table: &Table) -> Vec<String> {
    let findings = table.diagnose(Topic::Health, &[]).health_report().findings;
    for finding in &findings {
        let names = finding
            .options
            .iter()
            .map(|(name, _)| format!("set.{name}"));
        let names = Vec::from_iter(names);
        let values = finding.options.iter().map(|(_, value)| value.as_str());
        let parameters = Vec::from_iter(names.iter().map(String::as_str).zip(values));
        let view = table.diagnose(finding.topic, &parameters);
        if finding.topic == Topic::Audit {
            assert!(view.text().contains(&finding.title), "{}", finding.title);
            continue;
        }

        for (input, label) in shared_figures(&finding.id) {
            assert_eq!(input_text(finding, input), shown(&view, label), "{input}");
        }
        let is_simulated = matches!(
            &*finding.id,
            "small-files" | "oversized-files" | "delete-load" | "dangling-deletes" | "unsorted"
        );
        let has_same_statements = view.blocks().any(
            |block| matches!(block, Block::Statements(given) if Some(given) == finding.statements.as_ref()),
        );
        assert!(has_same_statements || !is_simulated, "{}", finding.id);
    }
    findings.into_iter().map(|finding| finding.id).collect()
}

#[test]
fn every_finding_agrees_with_its_link() {
    check_each(
        PAIRS,
        |(name, _)| name.to_string(),
        |(name, id)| {
            let table = case("health", &name.replace('_', " ")).open_on_s3();
            assert_eq!(follow_links(&table), [*id]);
        },
    );
}

#[test]
fn so_do_those_of_tables_with_several_specs_and_reasons_to_rewrite() {
    let demo = open_on_web(&python::project().join("demo/warehouse"), "sales/orders");
    for table in [demo, case("diagnosis", "verdicts").open()] {
        let ids = follow_links(&table);
        for id in ["small-files", "delete-load"] {
            assert!(ids.iter().any(|found| found == id), "{ids:?}");
        }
    }
}
