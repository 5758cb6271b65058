//! The page's state as a URL fragment. This is public: a parameter keeps its meaning in every later release.

use icesonde_client::ConnectionSettings;
use icesonde_client::settings::saved::AuthKind;
use icesonde_client::settings::{ENDPOINT, PATH_STYLE, REGION, URI, is_public};
use icesonde_core::SnapshotId;
use icesonde_core::quoting::Engine;
use icesonde_core::selection::{FileKind, FileSelection, PartitionCondition, PartitionSelection};
use icesonde_protocol::cell::CellLink;
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::report::Measure;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum View {
    #[default]
    Overview,
    History,
    Files,
    Partitions,
    Schema,
    Metadata,
    File,
    Data,
    Query,
    Share,
    Change,
    Diagnosis(Topic),
    Bisect,
    Trace,
    Chart,
    /// Of the tables beside this one.
    Ranking,
}

impl View {
    pub fn has_range(self) -> bool {
        matches!(
            self,
            Self::Diagnosis(Topic::Comparison) | Self::Bisect | Self::Chart
        )
    }

    /// Whether the filter, the selection and a sample narrow what it shows.
    pub fn charts_files(self) -> bool {
        matches!(self, Self::Overview | Self::Files | Self::Partitions)
    }
}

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
pub const ACTION: &str = "action";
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

/// What to open. It holds no secret.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct OpenTarget {
    pub location: String,
    pub settings: ConnectionSettings,
    /// The secret that the link's author used, and that the link leaves out.
    pub auth: AuthKind,
}

impl OpenTarget {
    pub fn at(location: &str) -> Self {
        Self {
            location: location.to_owned(),
            ..Self::default()
        }
    }
}

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Route {
    pub place: Option<OpenTarget>,
    /// The location of the version whose metadata log led here.
    pub later: Option<String>,
    pub view: View,
    /// A snapshot id, a ref or a time.
    pub at: Option<String>,
    /// A SQL condition.
    pub filter: Option<String>,
    /// Of the manifests of a snapshot that is past the limit.
    pub allows_sample: bool,
    pub follows: bool,
    pub selection: FileSelection,
    pub measure: Measure,
    pub handing: StatementTarget,
    pub local: ViewParameters,
}

/// Whom statements are for, and the names that it has for the table.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct StatementTarget {
    pub engine: Engine,
    pub catalog: Option<String>,
    pub table: Option<String>,
}

/// What belongs to one view, and is dropped on leaving it.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct ViewParameters {
    pub tab: Option<String>,
    pub kind: FileKind,
    pub spec: Option<i32>,
    pub across: Option<String>,
    pub down: Option<String>,
    pub schema: Option<i32>,
    pub manifest: Option<String>,
    pub entry: Option<u32>,
    pub file: Option<String>,
    pub row_group: Option<u32>,
    pub column: Option<u32>,
    pub sql: Option<String>,
    /// By name.
    pub options: Vec<(String, String)>,
}

impl Route {
    pub fn opening(place: OpenTarget) -> Self {
        Self {
            place: Some(place),
            ..Self::default()
        }
    }

    /// What the user opened, which for an earlier version of a table is the later one.
    pub fn entry(&self) -> Option<OpenTarget> {
        let place = self.place.clone()?;
        Some(OpenTarget {
            location: self.later.clone().unwrap_or(place.location),
            ..place
        })
    }

    /// Unknown parameters and values are ignored.
    pub fn parse(fragment: &str) -> Self {
        let pairs: Vec<_> = form_urlencoded::parse(fragment.trim_start_matches('#').as_bytes())
            .into_owned()
            .collect();
        let given = Parameters(&pairs);
        let place = given.place();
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
            place,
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
        if let Some(place) = &self.place {
            add(
                "open",
                Some(place.location.clone())
                    .filter(|text| !text.is_empty() || !place.settings.has(URI)),
            );
            let mut settings = place.settings.public();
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
            add("auth", name_of(&AuthKind::NAMES, place.auth));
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

    pub fn show(&mut self, view: View) {
        (self.view, self.local) = (view, ViewParameters::default());
    }

    /// Whether there is a filter, and a view that might be thought to apply it does not.
    pub fn ignores_filter(&self) -> bool {
        self.filter.is_some()
            && match self.view {
                View::Diagnosis(Topic::Comparison) => self.local.tab.as_deref() != Some("rows"),
                View::Diagnosis(topic) => topic != Topic::Pruning,
                view => matches!(view, View::Bisect | View::Chart | View::Trace),
            }
    }

    pub fn option(&self, name: &str) -> Option<String> {
        Parameters(&self.local.options).text(name)
    }

    /// An empty value clears it.
    pub fn set_option(&mut self, name: &str, value: &str) {
        self.local.options.retain(|(own, _)| own != name);
        self.local
            .options
            .extend((!value.trim().is_empty()).then(|| (name.to_owned(), value.trim().to_owned())));
    }

    /// Fills in an action's form. It previews nothing, and cannot turn writing on.
    pub fn fill(&mut self, draft: &Draft) {
        self.local.options.clear();
        self.set_option(ACTION, &draft.action);
        draft
            .values
            .iter()
            .for_each(|(name, value)| self.set_option(name, value));
    }

    /// Shows an action's form, with the pinned snapshot where it asks for one.
    pub fn begin(&mut self, action: &str) {
        let field = match action {
            "roll-back" => Some("to"),
            "create-tag" | "create-branch" => Some("at"),
            _ => None,
        };
        let values = field
            .map(str::to_owned)
            .zip(self.at.clone())
            .into_iter()
            .collect();
        self.fill(&Draft {
            action: action.to_owned(),
            values,
        });
    }

    /// Compares two snapshots, unless the view has its own use for a range.
    pub fn span(&mut self, from: SnapshotId, to: SnapshotId) {
        if !self.view.has_range() {
            self.show(View::Diagnosis(Topic::Comparison));
        }
        self.set_option("from", &from.to_string());
        self.at = Some(to.to_string());
    }

    fn show_unless_in(&mut self, fitting: &[View], view: View) {
        if !fitting.contains(&self.view) {
            self.show(view);
        }
    }

    pub fn follow(&mut self, link: CellLink) {
        match link {
            CellLink::Snapshot(id) => self.follow(CellLink::Ref(id.to_string())),
            CellLink::Ref(name) => {
                self.at = Some(name);
                self.show_unless_in(&[View::Overview, View::History], View::History);
            }
            CellLink::Partition(partition) => {
                self.selection.partition = Some(partition);
                self.show_unless_in(&[View::Files], View::Files);
            }
            CellLink::Schema(id) => {
                self.show(View::Schema);
                self.local.schema = Some(id);
            }
            CellLink::File(path) => {
                self.show(View::File);
                self.local.file = Some(path);
            }
            CellLink::ManifestList => self.show(View::Metadata),
            CellLink::Manifest(path) => {
                self.show(View::Metadata);
                self.local.manifest = Some(path);
            }
            CellLink::Entry { manifest, entry } => {
                self.follow(CellLink::Manifest(manifest));
                self.local.entry = Some(entry);
            }
            CellLink::Metadata(location) => {
                let place = self.place.take().unwrap_or_default();
                let later = self.later.take().unwrap_or_else(|| place.location.clone());
                *self = Self {
                    later: (later != location).then_some(later),
                    ..Self::opening(OpenTarget { location, ..place })
                };
            }
            CellLink::Option { name, value } => self.set_option(&name, &value),
            CellLink::RowGroup(row_group) => self.show_footer("chunks", Some(row_group), None),
            CellLink::Column(column) => self.show_footer("chunks", None, Some(column)),
            CellLink::Pages { row_group, column } => {
                self.show_footer("pages", Some(row_group), Some(column))
            }
        }
    }

    pub fn show_footer(&mut self, tab: &str, row_group: Option<u32>, column: Option<u32>) {
        self.local = ViewParameters {
            tab: Some(tab.to_owned()),
            row_group,
            column,
            file: self.local.file.take(),
            ..ViewParameters::default()
        };
    }
}

/// Selects `value`, or clears the selection if it is already that.
pub fn toggle<T: PartialEq>(selected: &mut Option<T>, value: T) {
    *selected = (selected.as_ref() != Some(&value)).then_some(value);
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

    fn place(&self) -> Option<OpenTarget> {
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
