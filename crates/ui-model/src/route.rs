//! The page's state as a URL fragment. This is public: a parameter keeps its meaning in every later
//! release.

mod state;

use icesonde_client::ConnectionSettings;
use icesonde_client::settings::saved::AuthKind;
use icesonde_client::settings::{ENDPOINT, PATH_STYLE, REGION, URI, is_public};
use icesonde_core::quoting::Engine;
use icesonde_core::selection::{FileKind, FileSelection, PartitionCondition, PartitionSelection};
use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::grid::GridSort;
use icesonde_protocol::report::Measure;
pub use state::{ACTION_OPTION, OpenTarget, Route, StatementTarget, View, ViewParameters, toggle};

const VIEWS: [(&str, View); 30] = [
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
    ("repartitioning", View::Diagnosis(Topic::Repartitioning)),
    ("compaction", View::Diagnosis(Topic::Compaction)),
    ("deletes", View::Diagnosis(Topic::Deletes)),
    ("retention", View::Diagnosis(Topic::Retention)),
    ("storage", View::Diagnosis(Topic::Storage)),
    ("audit", View::Diagnosis(Topic::Audit)),
    ("columns", View::Diagnosis(Topic::Columns)),
    ("timeline", View::Diagnosis(Topic::Timeline)),
    ("activity", View::Diagnosis(Topic::Activity)),
    ("tree", View::Diagnosis(Topic::SnapshotTree)),
    ("inventory", View::Inventory),
    ("ranking", View::Ranking),
    ("compare", View::Diagnosis(Topic::Comparison)),
    ("bisect", View::Bisect),
    ("trace", View::Trace),
    ("chart", View::Chart),
    ("writers", View::Diagnosis(Topic::Writers)),
];
/// The settings that have a short name in a URL. Any other goes by its own name.
const SHORT_NAMES: [(&str, &str); 2] = [("endpoint", ENDPOINT), ("region", REGION)];
const STYLES: [(&str, &str); 2] = [("path", "true"), ("virtual-host", "false")];
const MEASURES: [(&str, Measure); 3] = [
    ("rows", Measure::Rows),
    ("files", Measure::Files),
    ("deletes", Measure::Deletes),
];
const ENGINES: [(&str, Option<Engine>); 3] = [
    ("spark", Some(Engine::Spark)),
    ("trino", Some(Engine::Trino)),
    ("athena", Some(Engine::Athena)),
];
const SAMPLES: [(&str, bool); 1] = [("manifests", true)];
const FOLLOWS: [(&str, bool); 1] = [("on", true)];
const KINDS: [(&str, FileKind); 2] = [("data", FileKind::Data), ("deletes", FileKind::Deletes)];

impl Route {
    /// Reads a URL's fragment. Unknown parameters and values are ignored.
    pub fn parse(fragment: &str) -> Self {
        let pairs: Vec<_> = form_urlencoded::parse(fragment.trim_start_matches('#').as_bytes())
            .into_owned()
            .collect();
        let given = Parameters(&pairs);
        let size = given.text("size").and_then(|text| {
            let (from, to) = text.split_once('-')?;
            Some(from.parse().ok()?..to.parse().ok()?)
        });
        let partition = given.number("partition").map(|spec_id| PartitionSelection {
            spec_id,
            terms: given.terms(),
        });
        Self {
            target: given.open_target(),
            later_version: given.text("later"),
            view: given.choice("view", &VIEWS),
            at: given.text("at"),
            filter: given.text("filter"),
            allows_sample: given.choice("sample", &SAMPLES),
            follows: given.choice("follow", &FOLLOWS),
            selection: FileSelection { size, partition },
            measure: given.choice("measure", &MEASURES),
            statement_target: StatementTarget {
                engine: given.choice("engine", &ENGINES),
                catalog: given.text("sql-catalog").filter(|name| !name.is_empty()),
                table: given.text("sql-table").filter(|name| !name.is_empty()),
            },
            parameters: given.view_parameters(),
        }
    }

    /// Writes the URL's fragment, which starts with `#`. Defaults are left out.
    pub fn fragment(&self) -> String {
        let mut pairs = form_urlencoded::Serializer::new(String::new());
        let mut add = |name: &str, value: Option<String>| {
            if let Some(value) = value {
                pairs.append_pair(name, &value);
            }
        };
        if let Some(target) = &self.target {
            add_open_target(&mut add, target);
        }
        add("later", self.later_version.clone());
        add("view", name_of(&VIEWS, self.view));
        add("at", self.at.clone());
        add("filter", self.filter.clone());
        add("sample", name_of(&SAMPLES, self.allows_sample));
        add("follow", name_of(&FOLLOWS, self.follows));
        add_selection(&mut add, &self.selection);

        let local = &self.parameters;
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
        add("sort", local.sort.as_ref().map(sort_text));
        add("sql", local.sql.clone());
        add("engine", name_of(&ENGINES, self.statement_target.engine));
        add("sql-catalog", self.statement_target.catalog.clone());
        add("sql-table", self.statement_target.table.clone());
        for (name, value) in &local.options {
            add(&format!("set.{name}"), Some(value.clone()));
        }

        // Both are safe in a fragment, and paths read better with them.
        format!(
            "#{}",
            pairs.finish().replace("%2F", "/").replace("%3A", ":")
        )
    }
}

/// Adds the parameters that say what to open. `add` leaves out one whose value is `None`.
fn add_open_target(add: &mut impl FnMut(&str, Option<String>), target: &OpenTarget) {
    // A catalog's URI is enough to open the catalog itself.
    if !target.location.is_empty() || !target.settings.has(URI) {
        add("open", Some(target.location.clone()));
    }

    let mut settings = target.settings.public();
    for (short, name) in SHORT_NAMES {
        if settings.has(name) {
            add(short, Some(settings.get(name).to_owned()));
        }
        settings.set(name, "");
    }
    add("style", name_of(&STYLES, settings.get(PATH_STYLE)));
    for (name, value) in settings.with(PATH_STYLE, "").iter() {
        add(name, Some(value.to_owned()));
    }
    add("auth", name_of(&AuthKind::NAMES, target.auth));
}

/// Adds the parameters of the selected sizes and partitions.
fn add_selection(add: &mut impl FnMut(&str, Option<String>), selection: &FileSelection) {
    if let Some(size) = &selection.size {
        add("size", Some(format!("{}-{}", size.start, size.end)));
    }

    let Some(partition) = &selection.partition else {
        return;
    };
    add("partition", Some(partition.spec_id.to_string()));
    for (field, term) in &partition.terms {
        match term {
            PartitionCondition::Null => add("null", Some(field.clone())),
            PartitionCondition::Is(value) => add(&format!("is.{field}"), Some(value.clone())),
            PartitionCondition::Between(from, to) => {
                add(&format!("from.{field}"), Some(from.clone()));
                add(&format!("to.{field}"), Some(to.clone()));
            }
        }
    }
}

/// Writes a sort as in `file:3:desc`.
fn sort_text((noun, sort): &(String, GridSort)) -> String {
    let direction = if sort.descending { "desc" } else { "asc" };
    format!("{noun}:{}:{direction}", sort.column)
}

fn parse_sort(text: &str) -> Option<(String, GridSort)> {
    let (noun, rest) = text.split_once(':')?;
    let (column, direction) = rest.split_once(':')?;
    let sort = GridSort {
        column: column.parse().ok()?,
        descending: direction == "desc",
    };
    Some((noun.to_owned(), sort))
}

fn name_of<T: PartialEq>(names: &[(&str, T)], value: T) -> Option<String> {
    names
        .iter()
        .find(|(_, known)| *known == value)
        .map(|(name, _)| (*name).to_owned())
}

/// A fragment's decoded parameters. Of two with one name, a look-up finds the first.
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
        let mut settings = ConnectionSettings::default();
        for (name, value) in self.0 {
            if is_public(name) {
                settings = settings.with(name, value);
            }
        }
        for (short, name) in SHORT_NAMES {
            if let Some(value) = self.text(short) {
                settings.set(name, &value);
            }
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

    fn view_parameters(&self) -> ViewParameters {
        ViewParameters {
            tab: self.text("tab"),
            kind: self.choice("kind", &KINDS),
            spec: self.number("spec"),
            across: self.text("across"),
            down: self.text("down"),
            schema: self.number("schema"),
            manifest: self.text("manifest"),
            entry: self.number("entry"),
            file: self.text("file"),
            row_group: self.number("row-group"),
            column: self.number("column"),
            sort: self.text("sort").and_then(|text| parse_sort(&text)),
            sql: self.text("sql"),
            options: self
                .0
                .iter()
                .filter_map(|(key, value)| {
                    Some((key.strip_prefix("set.")?.to_owned(), value.clone()))
                })
                .collect(),
        }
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
