//! A request to an object store, before it has a URL or a signature.

use icesonde_core::ListedFile;

use crate::address::AddressScheme;
use crate::http::HttpMethod;

/// What is wanted of a store. With neither a listing nor a write, it is a GET of an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct StoreRequest<'a> {
    /// The kind of store, which is S3, Azure, Google or the launcher's files.
    pub scheme: AddressScheme,
    /// All of the object's location that follows `://`, such as `bucket/key`.
    pub path: &'a str,
    /// If this is given, `path` is a prefix to list.
    pub listing: Option<ListRequest<'a>>,
    pub write: Option<S3Write<'a>>,
}

impl<'a> StoreRequest<'a> {
    /// Makes the request for a read or a listing, or gives `None` if the location is on no store
    /// whose API is known.
    pub(crate) fn for_location(
        location: &'a str,
        listing: Option<ListRequest<'a>>,
    ) -> Option<Self> {
        let (scheme, path) = AddressScheme::split(location)?;
        let has_known_api = scheme.is_object_store() && scheme != AddressScheme::Other;
        has_known_api.then_some(Self {
            scheme,
            path,
            listing,
            write: None,
        })
    }

    /// Gives the bucket, or on Azure the container with its account's host.
    pub(crate) fn bucket(self) -> &'a str {
        self.path.split('/').next().unwrap_or_default()
    }

    /// Gives the object's key, or the prefix to list. It is empty for the bucket itself.
    pub(crate) fn key(self) -> &'a str {
        self.path.split_once('/').map_or("", |(_, key)| key)
    }

    /// Gives the HTTP method, which is GET for a read or a listing.
    pub(crate) fn method(self) -> HttpMethod {
        self.write.map_or(HttpMethod::Get, |write| write.method)
    }

    /// Gives the headers of a write. A read or a listing has none.
    pub(crate) fn headers(self) -> &'a [(String, String)] {
        self.write.map_or(&[], |write| write.headers)
    }
}
/// The parts of a write that its signature covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct S3Write<'a> {
    pub method: HttpMethod,
    /// The parameters of the query, sorted by name.
    pub query: &'a [(&'static str, String)],
    /// The headers, with their names in lower case. MinIO refuses user metadata that is not signed.
    pub headers: &'a [(String, String)],
}

/// Which page of a listing is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ListRequest<'a> {
    pub depth: ListDepth,
    /// The most names that the page may have, or `None` for the store's own limit.
    pub limit: Option<u16>,
    /// The token that the page before gave, or `None` for the first page.
    pub token: Option<&'a str>,
}

/// How far below a folder a listing goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ListDepth {
    /// It has only what is directly in the folder.
    Direct,
    /// It has the files of every folder below, too.
    All,
}

/// One page of a listing, or several together. Names are below the listed folder.
#[derive(Debug, Default)]
pub struct ListPage {
    /// The objects, without the markers that stand for folders.
    pub files: Vec<ListedFile>,
    /// The names of the folders, without a slash at their end. Only a direct listing has any.
    pub folders: Vec<String>,
    /// The token that asks for the next page, or `None` after the last.
    pub next_token: Option<String>,
}

impl ListPage {
    /// Turns whole keys into names below the folder of `prefix`, which starts with the bucket.
    pub(crate) fn below_folder_of(mut self, prefix: &str) -> Self {
        let depth = prefix.matches('/').count();
        let below_folder = |key: &str| key.splitn(depth, '/').last().unwrap_or_default().to_owned();
        for file in &mut self.files {
            file.name = below_folder(&file.name);
        }
        for folder in &mut self.folders {
            *folder = below_folder(folder).trim_end_matches('/').to_owned();
        }
        self.folders.retain(|name| !name.is_empty());
        self
    }
}
