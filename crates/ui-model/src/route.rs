//! The page's state as a URL fragment. This is public: a parameter keeps its meaning in every later release.

mod state;

use icesonde_client::ConnectionSettings;
use icesonde_client::settings::saved::AuthKind;
use icesonde_client::settings::{ENDPOINT, PATH_STYLE, REGION, URI, is_public};
use icesonde_core::quoting::Engine;
use icesonde_core::selection::{FileKind, FileSelection, PartitionCondition, PartitionSelection};
use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::report::Measure;

pub use state::{ACTION, OpenTarget, Route, StatementTarget, View, ViewParameters, toggle};

const VIEWS: [(&str, View); 24] = [
    ("history", View::History),
    ("files", View::Files),
    ("partitions", View::Partitions),
    ("schema", View::Schema),
    ("metadata", View::Metadata),
    ("file", View::File),
    ("data", View::Data),
    ("query", View::Query),
    ("share", View::Share),
    ("change", View::Change),
    ("health", View::Diagnosis(Topic::Health)),
    ("pruning", View::Diagnosis(Topic::Pruning)),
    ("clustering", View::Diagnosis(Topic::Clustering)),
    ("compaction", View::Diagnosis(Topic::Compaction)),
    ("deletes", View::Diagnosis(Topic::Deletes)),
    ("retention", View::Diagnosis(Topic::Retention)),
    ("storage", View::Diagnosis(Topic::Storage)),
    ("audit", View::Diagnosis(Topic::Audit)),
    ("ranking", View::Ranking),
    ("compare", View::Diagnosis(Topic::Comparison)),
    ("bisect", View::Bisect),
    ("trace", View::Trace),
    ("chart", View::Chart),
    ("writers", View::Diagnosis(Topic::Writers)),
];
/// Any other setting goes by its own name.
const SHORT_NAMES: [(&str, &str); 2] = [("endpoint", ENDPOINT), ("region", REGION)];
const STYLES: [(&str, &str); 2] = [("path", "true"), ("virtual-host", "false")];
const MEASURES: [(&str, Measure); 3] = [
    ("rows", Measure::Rows),
    ("files", Measure::Files),
    ("deletes", Measure::Deletes),
];
const ENGINES: [(&str, Engine); 2] = [("trino", Engine::Trino), ("athena", Engine::Athena)];
const SAMPLES: [(&str, bool); 1] = [("manifests", true)];
const FOLLOWS: [(&str, bool); 1] = [("on", true)];
const KINDS: [(&str, FileKind); 2] = [("data", FileKind::Data), ("deletes", FileKind::Deletes)];

impl Route {
    /// Unknown parameters and values are ignored.
    pub fn parse(fragment: &str) -> Self {
        let pairs: Vec<_> = form_urlencoded::parse(fragment.trim_start_matches('#').as_bytes())
            .into_owned()
            .collect();
        let given = Parameters(&pairs);
        let target = given.open_target();
        let size = given.text("size").and_then(|text| {
            let (from, to) = text.split_once('-')?;
            Some(from.parse().ok()?..to.parse().ok()?)
        });
        let partition = given.number("partition").map(|spec_id| PartitionSelection {
            spec_id,
            terms: given.terms(),
        });
        let local = ViewParameters {
            tab: given.text("tab"),
            kind: given.choice("kind", &KINDS),
            spec: given.number("spec"),
            across: given.text("across"),
            down: given.text("down"),
            schema: given.number("schema"),
            manifest: given.text("manifest"),
            entry: given.number("entry"),
            file: given.text("file"),
            row_group: given.number("row-group"),
            column: given.number("column"),
            sql: given.text("sql"),
            options: pairs
                .iter()
                .filter_map(|(key, value)| {
                    Some((key.strip_prefix("set.")?.to_owned(), value.clone()))
                })
                .collect(),
        };
        let (view, measure) = (
            given.choice("view", &VIEWS),
            given.choice("measure", &MEASURES),
        );
        Self {
            place: target,
            later: given.text("later"),
            view,
            at: given.text("at"),
            filter: given.text("filter"),
            allows_sample: given.choice("sample", &SAMPLES),
            follows: given.choice("follow", &FOLLOWS),
            selection: FileSelection { size, partition },
            measure,
            handing: StatementTarget {
                engine: given.choice("engine", &ENGINES),
                catalog: given.text("sql-catalog"),
                table: given.text("sql-table"),
            },
            local,
        }
    }

    /// Starts with `#`. Defaults are left out.
    pub fn fragment(&self) -> String {
        let mut pairs = form_urlencoded::Serializer::new(String::new());
        let mut add = |name: &str, value: Option<String>| {
            if let Some(value) = value {
                pairs.append_pair(name, &value);
            }
        };
        if let Some(target) = &self.place {
            add(
                "open",
                Some(target.location.clone())
                    .filter(|text| !text.is_empty() || !target.settings.has(URI)),
            );
            let mut settings = target.settings.public();
            for (short, name) in SHORT_NAMES {
                add(
                    short,
                    settings.has(name).then(|| settings.get(name).to_owned()),
                );
                settings.set(name, "");
            }
            add("style", name_of(&STYLES, settings.get(PATH_STYLE)));
            settings
                .with(PATH_STYLE, "")
                .iter()
                .for_each(|(name, value)| add(name, Some(value.to_owned())));
            add("auth", name_of(&AuthKind::NAMES, target.auth));
        }
        add("later", self.later.clone());
        add("view", name_of(&VIEWS, self.view));
        add("at", self.at.clone());
        add("filter", self.filter.clone());
        add("sample", name_of(&SAMPLES, self.allows_sample));
        add("follow", name_of(&FOLLOWS, self.follows));
        add(
            "size",
            self.selection
                .size
                .as_ref()
                .map(|size| format!("{}-{}", size.start, size.end)),
        );
        add(
            "partition",
            self.selection
                .partition
                .as_ref()
                .map(|partition| partition.spec_id.to_string()),
        );
        for (field, term) in self
            .selection
            .partition
            .iter()
            .flat_map(|partition| &partition.terms)
        {
            match term {
                PartitionCondition::Null => add("null", Some(field.clone())),
                PartitionCondition::Is(value) => add(&format!("is.{field}"), Some(value.clone())),
                PartitionCondition::Between(from, to) => {
                    add(&format!("from.{field}"), Some(from.clone()));
                    add(&format!("to.{field}"), Some(to.clone()));
                }
            }
        }
        let local = &self.local;
        add("measure", name_of(&MEASURES, self.measure));
        add("kind", name_of(&KINDS, local.kind));
        add("spec", local.spec.map(|id| id.to_string()));
        add("across", local.across.clone());
        add("down", local.down.clone());
        add("schema", local.schema.map(|id| id.to_string()));
        add("manifest", local.manifest.clone());
        add("entry", local.entry.map(|index| index.to_string()));
        add("file", local.file.clone());
        add("row-group", local.row_group.map(|index| index.to_string()));
        add("column", local.column.map(|index| index.to_string()));
        add("tab", local.tab.clone());
        add("sql", local.sql.clone());
        add("engine", name_of(&ENGINES, self.handing.engine));
        add("sql-catalog", self.handing.catalog.clone());
        add("sql-table", self.handing.table.clone());
        local
            .options
            .iter()
            .for_each(|(name, value)| add(&format!("set.{name}"), Some(value.clone())));
        // Both are safe in a fragment, and paths read better with them.
        format!(
            "#{}",
            pairs.finish().replace("%2F", "/").replace("%3A", ":")
        )
    }
}

fn name_of<T: PartialEq>(names: &[(&str, T)], value: T) -> Option<String> {
    names
        .iter()
        .find(|(_, known)| *known == value)
        .map(|(name, _)| (*name).to_owned())
}

struct Parameters<'a>(&'a [(String, String)]);

impl Parameters<'_> {
    fn text(&self, name: &str) -> Option<String> {
        self.0
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.clone())
    }

    fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }

    fn choice<T: Copy + Default>(&self, name: &str, names: &[(&str, T)]) -> T {
        let given = self.text(name);
        names
            .iter()
            .find(|(known, _)| Some(*known) == given.as_deref())
            .map(|(_, value)| *value)
            .unwrap_or_default()
    }

    fn open_target(&self) -> Option<OpenTarget> {
        let public = self.0.iter().filter(|(name, _)| is_public(name));
        let mut settings = public.fold(ConnectionSettings::default(), |settings, (name, value)| {
            settings.with(name, value)
        });
        for (short, name) in SHORT_NAMES {
            self.text(short)
                .iter()
                .for_each(|value| settings.set(name, value));
        }
        settings.set(PATH_STYLE, self.choice("style", &STYLES));
        let location = self
            .text("open")
            .or_else(|| settings.has(URI).then(String::new))?;
        Some(OpenTarget {
            location,
            settings,
            auth: self.choice("auth", &AuthKind::NAMES),
        })
    }

    fn terms(&self) -> Vec<(String, PartitionCondition)> {
        let terms = self
            .0
            .iter()
            .filter_map(|(key, value)| match key.split_once('.') {
                None if key == "null" => Some((value.clone(), PartitionCondition::Null)),
                Some(("is", field)) => {
                    Some((field.to_owned(), PartitionCondition::Is(value.clone())))
                }
                Some(("from", field)) => Some((
                    field.to_owned(),
                    PartitionCondition::Between(value.clone(), self.text(&format!("to.{field}"))?),
                )),
                _ => None,
            });
        terms.collect()
    }
}
