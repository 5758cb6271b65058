//! The page's state as a URL fragment. This is public: a parameter keeps its meaning in every later release.

use icesonde_protocol::cell::Link;
use icesonde_protocol::report::Measure;
use icesonde_protocol::selection::{FileKind, PartitionSelection, Selection, Term};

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
}

/// The secret that the link's author used, and that the link leaves out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Auth {
    #[default]
    None,
    Keys,
    Presigned,
}

const VIEWS: [(&str, View); 8] = [
    ("history", View::History),
    ("files", View::Files),
    ("partitions", View::Partitions),
    ("schema", View::Schema),
    ("metadata", View::Metadata),
    ("file", View::File),
    ("data", View::Data),
    ("query", View::Query),
];
const AUTHS: [(&str, Auth); 2] = [("keys", Auth::Keys), ("presigned", Auth::Presigned)];
const STYLES: [(&str, Option<bool>); 2] = [("path", Some(true)), ("virtual-host", Some(false))];
const MEASURES: [(&str, Measure); 3] =
    [("rows", Measure::Rows), ("files", Measure::Files), ("deletes", Measure::Deletes)];
const KINDS: [(&str, FileKind); 2] = [("data", FileKind::Data), ("deletes", FileKind::Deletes)];

/// What to open. It holds no secret.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct Place {
    pub location: String,
    pub endpoint: String,
    pub region: String,
    pub path_style: Option<bool>,
    pub auth: Auth,
}

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Route {
    pub place: Option<Place>,
    /// The location of the version whose metadata log led here.
    pub later: Option<String>,
    pub view: View,
    /// A snapshot id, a ref or a time.
    pub at: Option<String>,
    /// A SQL condition.
    pub filter: Option<String>,
    pub selection: Selection,
    pub measure: Measure,
    pub local: Local,
}

/// What belongs to one view, and is dropped on leaving it.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Local {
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
}

impl Route {
    pub fn opening(place: Place) -> Self {
        Self { place: Some(place), ..Self::default() }
    }

    /// Unknown parameters and values are ignored.
    pub fn parse(fragment: &str) -> Self {
        let pairs: Vec<_> = form_urlencoded::parse(fragment.trim_start_matches('#').as_bytes()).into_owned().collect();
        let given = Parameters(&pairs);
        let place = given.text("open").map(|location| Place {
            location,
            endpoint: given.text("endpoint").unwrap_or_default(),
            region: given.text("region").unwrap_or_default(),
            path_style: given.choice("style", &STYLES),
            auth: given.choice("auth", &AUTHS),
        });
        let size = given.text("size").and_then(|text| {
            let (from, to) = text.split_once('-')?;
            Some(from.parse().ok()?..to.parse().ok()?)
        });
        let partition = given.number("partition").map(|spec_id| PartitionSelection { spec_id, terms: given.terms() });
        let local = Local {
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
        };
        let (view, measure) = (given.choice("view", &VIEWS), given.choice("measure", &MEASURES));
        Self {
            place,
            later: given.text("later"),
            view,
            at: given.text("at"),
            filter: given.text("filter"),
            selection: Selection { size, partition },
            measure,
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
            add("open", Some(place.location.clone()));
            add("endpoint", Some(place.endpoint.clone()).filter(|text| !text.is_empty()));
            add("region", Some(place.region.clone()).filter(|text| !text.is_empty()));
            add("style", name_of(&STYLES, place.path_style));
            add("auth", name_of(&AUTHS, place.auth));
        }
        add("later", self.later.clone());
        add("view", name_of(&VIEWS, self.view));
        add("at", self.at.clone());
        add("filter", self.filter.clone());
        add("size", self.selection.size.as_ref().map(|size| format!("{}-{}", size.start, size.end)));
        add("partition", self.selection.partition.as_ref().map(|partition| partition.spec_id.to_string()));
        for (field, term) in self.selection.partition.iter().flat_map(|partition| &partition.terms) {
            match term {
                Term::Null => add("null", Some(field.clone())),
                Term::Is(value) => add(&format!("is.{field}"), Some(value.clone())),
                Term::Between(from, to) => {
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
        // Both are safe in a fragment, and paths read better with them.
        format!("#{}", pairs.finish().replace("%2F", "/").replace("%3A", ":"))
    }

    pub fn show(&mut self, view: View) {
        (self.view, self.local) = (view, Local::default());
    }

    fn show_unless_in(&mut self, fitting: &[View], view: View) {
        if !fitting.contains(&self.view) {
            self.show(view);
        }
    }

    pub fn follow(&mut self, link: Link) {
        match link {
            Link::Snapshot(id) => self.follow(Link::Ref(id.to_string())),
            Link::Ref(name) => {
                self.at = Some(name);
                self.show_unless_in(&[View::Overview, View::History], View::History);
            }
            Link::Partition(partition) => {
                self.selection.partition = Some(partition);
                self.show_unless_in(&[View::Files], View::Files);
            }
            Link::Schema(id) => {
                self.show(View::Schema);
                self.local.schema = Some(id);
            }
            Link::File(path) => {
                self.show(View::File);
                self.local.file = Some(path);
            }
            Link::ManifestList => self.show(View::Metadata),
            Link::Manifest(path) => {
                self.show(View::Metadata);
                self.local.manifest = Some(path);
            }
            Link::Entry { manifest, entry } => {
                self.follow(Link::Manifest(manifest));
                self.local.entry = Some(entry);
            }
            Link::Metadata(location) => {
                let place = self.place.take().unwrap_or_default();
                let later = self.later.take().unwrap_or_else(|| place.location.clone());
                *self =
                    Self { later: (later != location).then_some(later), ..Self::opening(Place { location, ..place }) };
            }
            Link::RowGroup(row_group) => self.show_footer("chunks", Some(row_group), None),
            Link::Column(column) => self.show_footer("chunks", None, Some(column)),
            Link::Pages { row_group, column } => self.show_footer("pages", Some(row_group), Some(column)),
        }
    }

    pub fn show_footer(&mut self, tab: &str, row_group: Option<u32>, column: Option<u32>) {
        self.local =
            Local { tab: Some(tab.to_owned()), row_group, column, file: self.local.file.take(), ..Local::default() };
    }
}

/// Selects `value`, or clears the selection if it is already that.
pub fn toggle<T: PartialEq>(selected: &mut Option<T>, value: T) {
    *selected = (selected.as_ref() != Some(&value)).then_some(value);
}

fn name_of<T: PartialEq>(names: &[(&str, T)], value: T) -> Option<String> {
    names.iter().find(|(_, known)| *known == value).map(|(name, _)| (*name).to_owned())
}

struct Parameters<'a>(&'a [(String, String)]);

impl Parameters<'_> {
    fn text(&self, name: &str) -> Option<String> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone())
    }

    fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }

    fn choice<T: Copy + Default>(&self, name: &str, names: &[(&str, T)]) -> T {
        let given = self.text(name);
        names.iter().find(|(known, _)| Some(*known) == given.as_deref()).map(|(_, value)| *value).unwrap_or_default()
    }

    fn terms(&self) -> Vec<(String, Term)> {
        let terms = self.0.iter().filter_map(|(key, value)| match key.split_once('.') {
            None if key == "null" => Some((value.clone(), Term::Null)),
            Some(("is", field)) => Some((field.to_owned(), Term::Is(value.clone()))),
            Some(("from", field)) => {
                Some((field.to_owned(), Term::Between(value.clone(), self.text(&format!("to.{field}"))?)))
            }
            _ => None,
        });
        terms.collect()
    }
}
