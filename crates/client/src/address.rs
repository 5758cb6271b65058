//! The location that the user types, checked and split from any signature that it carries.

use icesonde_core::name::trim_pasted;
use icesonde_core::{Cause, Problem, Result};
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use crate::hive::{find_metadata_location, hive_metastore_unsupported};
use crate::urls::{origin_of, web_url};

/// The kind of store that a location's scheme stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AddressScheme {
    /// An S3 API serves it. The scheme is `s3`, `s3a`, `s3n` or `ecs`.
    S3,
    /// Azure Blob Storage serves it. The scheme is `abfss`, `abfs`, `wasbs` or `wasb`.
    Azure,
    /// Google Cloud Storage serves it. The scheme is `gs` or `gcs`.
    Google,
    /// It is a `file:///` path, which only the launcher can read.
    File,
    /// A web server serves it. The scheme is `http` or `https`.
    Web,
    /// It is in the catalog that ships with the site.
    Demo,
    /// It is in a dropped or picked folder.
    Local,
    /// Only a prefix map can lead it to a store, as with `hdfs`.
    Other,
}

impl AddressScheme {
    /// Gives the scheme of a location, and all that follows `://`. A location with no scheme
    /// gives `None`.
    pub fn split(location: &str) -> Option<(Self, &str)> {
        let (name, rest) = location.split_once("://")?;
        let scheme = match name.to_ascii_lowercase().as_str() {
            "s3" | "s3a" | "s3n" | "ecs" => Self::S3,
            "abfss" | "abfs" | "wasbs" | "wasb" => Self::Azure,
            "gs" | "gcs" => Self::Google,
            "file" if rest.starts_with('/') => Self::File,
            "http" | "https" => Self::Web,
            "demo" => Self::Demo,
            "local" => Self::Local,
            "" | "file" => return None,
            name if name.len() <= 12 && name.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
                Self::Other
            }
            _ => return None,
        };
        Some((scheme, rest))
    }

    /// Whether a location of this scheme is reached under a connection's settings, with or without
    /// a prefix map.
    pub fn is_object_store(self) -> bool {
        !matches!(self, Self::Web | Self::Demo | Self::Local)
    }
}

/// Refuses a location with keys in it. Hadoop once took `s3a://KEY:SECRET@bucket`, and a location
/// goes into links.
pub(crate) fn check_no_keys(location: &str) -> Result<()> {
    match AddressScheme::split(location).and_then(|(_, rest)| rest.split_once(':')) {
        Some((name, rest)) if !name.contains('/') && rest.contains('@') => Err(bad_input(
            "the location contains a key or password",
            "Remove the secret from the location, and enter the keys in their own fields.",
        )),
        _ => Ok(()),
    }
}

/// A location as the Open box takes it. It is not `Debug`, as it may hold a signature.
#[derive(Clone, PartialEq, Eq)]
pub struct Address {
    /// The kind of store that the location is on.
    pub scheme: AddressScheme,
    /// The literal location, with no query and no trailing slash.
    pub location: String,
    /// For a web address, the URL as it was given, which serves for `location` alone. Its query may
    /// be a signature.
    pub(crate) url: Option<Url>,
}

impl Address {
    /// Reads what was typed or pasted, which may also be Hive Metastore's parameters of a table. An
    /// error repeats nothing of it.
    pub fn parse(typed: &str) -> Result<Self> {
        let typed = find_metadata_location(typed).unwrap_or(trim_pasted(typed));
        let (scheme, rest) = AddressScheme::split(typed).ok_or_else(|| unknown_scheme(typed))?;
        if scheme == AddressScheme::Web {
            return Self::from_url(typed);
        }
        let may_start_with_slash = matches!(scheme, AddressScheme::Other | AddressScheme::File);
        if rest.trim_matches('/').is_empty() || (rest.starts_with('/') && !may_start_with_slash) {
            return Err(missing_bucket(scheme));
        }
        if scheme == AddressScheme::Azure && rest.contains('?') && rest.contains("sig=") {
            return Err(bad_input(
                "the location contains a SAS token",
                "Remove the token from the location, and enter it in the SAS token field.",
            ));
        }
        check_no_keys(typed)?;
        Ok(Self {
            scheme,
            location: typed.trim_end_matches('/').to_owned(),
            url: None,
        })
    }

    fn from_url(typed: &str) -> Result<Self> {
        let mut url = Url::parse(typed).map_err(|error| {
            bad_input(
                format!("the URL is not valid ({error})"),
                "Paste the whole URL again.",
            )
            .caused_by(error)
        })?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(bad_input(
                "the URL contains a user name or password",
                "Use s3:// with keys, or a presigned URL.",
            ));
        }
        url.set_fragment(None);

        let origin = &url[..Position::BeforePath];
        let path = percent_decode_str(url.path()).decode_utf8_lossy();
        let location = format!("{origin}{}", path.trim_end_matches('/'));
        Ok(Self {
            scheme: AddressScheme::Web,
            location,
            url: Some(url),
        })
    }

    /// Whether the URL has a query, which is taken to be a signature for this one object.
    pub fn is_presigned(&self) -> bool {
        self.url
            .as_ref()
            .is_some_and(|url| url.query().is_some_and(|query| !query.is_empty()))
    }

    /// Gives the text that may be shown and linked to. It parses back to the same location, and has
    /// no query.
    pub fn public_text(&self) -> String {
        match &self.url {
            Some(url) => url[..Position::AfterPath].to_owned(),
            None => self.location.clone(),
        }
    }

    /// Gives the text with its signature, if it has one.
    pub(crate) fn full_text(&self) -> String {
        match &self.url {
            Some(url) => url.to_string(),
            None => self.location.clone(),
        }
    }

    /// Gives the text that parses to this literal location.
    pub fn text_for(location: &str) -> String {
        match AddressScheme::split(location) {
            Some((AddressScheme::Web, _)) => web_url(location),
            _ => location.to_owned(),
        }
    }
}

/// Reports input that cannot be used, with a remedy of its own.
fn bad_input(detail: impl Into<String>, remedy: &str) -> Problem {
    Problem::new(Cause::BadInput, detail).with_remedy(remedy)
}

fn missing_bucket(scheme: AddressScheme) -> Problem {
    let (lacking, example) = match scheme {
        AddressScheme::Azure => (
            "container",
            "abfss://container@account.dfs.core.windows.net/path",
        ),
        AddressScheme::Google => ("bucket", "gs://bucket/path/to/table"),
        AddressScheme::File => ("folder", "file:///path/to/table"),
        AddressScheme::Demo => ("table", "demo://sales/orders"),
        _ => ("bucket", "s3://bucket/path/to/table"),
    };
    bad_input(
        format!("the location has no {lacking}"),
        &format!("Write the location as {example}."),
    )
}

/// Reports a path of the file system, which a page has no access to.
pub(crate) fn path_on_this_computer() -> Problem {
    bad_input(
        "a web page cannot open a path on this computer",
        "Drop the folder here, choose it, or give its path to the launcher.",
    )
}

/// Says what is wrong without repeating what was typed, which might be a secret in the wrong box.
fn unknown_scheme(typed: &str) -> Problem {
    if typed.is_empty() {
        bad_input(
            "no location was given",
            "Type an s3:// location or an https:// URL.",
        )
    } else if typed.starts_with(['/', '~', '.'])
        || typed.starts_with("file:")
        || typed.contains(":\\")
    {
        path_on_this_computer()
    } else {
        bad_input(
            "the location has no scheme",
            "Start the location with s3:// or https://. To open a table by name, use a REST \
             catalog.",
        )
    }
}

/// Reports a location that no prefix map leads to S3. It repeats only the scheme.
pub(crate) fn unmapped_location(location: &str) -> Problem {
    let scheme = match location.split_once(":/") {
        Some(("thrift", _)) => return hive_metastore_unsupported(),
        Some(("file", _)) => {
            return path_on_this_computer()
                .with_remedy("Open the table with the launcher, or drop its folder here.");
        }
        Some((scheme, _)) => format!("{scheme}://"),
        None => "a path with no scheme".to_owned(),
    };
    Problem::new(
        Cause::Unsupported,
        format!("{scheme} cannot be read from a browser"),
    )
    .with_remedy(
        "If an S3-compatible endpoint serves the same files, add a prefix map under More \
         settings, such as hdfs://namenode/warehouse = s3://bucket/warehouse.",
    )
}

/// Whether the text is a valid `http://` or `https://` URL.
pub(crate) fn is_web_url(text: &str) -> bool {
    matches!(AddressScheme::split(text), Some((AddressScheme::Web, _)))
        && !origin_of(text).is_empty()
}

/// Whether a location has a path after its `scheme://bucket`.
pub(crate) fn is_below_bucket(location: &str) -> bool {
    location.matches('/').count() > 2
}

/// Refuses by name to write to a kind of store that is only read, if `location` is on one.
pub fn read_only_store_refusal(location: &str) -> Option<Problem> {
    let store = match AddressScheme::split(location)? {
        (AddressScheme::Azure, _) => "Azure Storage",
        (AddressScheme::Google, _) => "Google Cloud Storage",
        (AddressScheme::File, _) => "a local folder",
        _ => return None,
    };
    let detail = format!("Icesonde can read {store}, but cannot write or delete files there");
    Some(Problem::refused(
        detail,
        "Make this change with an engine such as Spark or Trino.",
    ))
}
