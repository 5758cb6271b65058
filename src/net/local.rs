//! Dropped and picked files. They are read in place, by range, and go nowhere.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use async_trait::async_trait;
use icesonde_client::ListDepth;
use icesonde_client::platform::{HttpResponse, LocalFiles, WantedBytes};
use icesonde_core::{Cause, ListedFile, MAX_READ_BYTES, Problem, Result};
use icesonde_ui_model::network::RequestOutcome;
use js_sys::{Array, Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    DataTransfer, File, FileSystemDirectoryEntry, FileSystemEntry, FileSystemFileEntry,
    HtmlInputElement,
};

use super::JsBytes;
use super::log::PendingLogEntry;

/// Files by location: `local://<folder>/<path>`, or `local://files/<name>` for loose ones.
pub struct LocalFolder(BTreeMap<String, File>);

thread_local! {
    static INSTALLED: RefCell<Option<Rc<LocalFolder>>> = RefCell::default();
}

/// Returns the folder that was installed last, or an error if `location` is not in it.
pub fn folder_containing(location: &str) -> Result<Rc<LocalFolder>> {
    let scheme_and_folder: Vec<_> = location.splitn(4, '/').take(3).collect();
    let root = format!("{}/", scheme_and_folder.join("/"));
    INSTALLED
        .with_borrow(Clone::clone)
        .filter(|folder| folder.locations().any(|file| file.starts_with(&root)))
        .ok_or_else(|| {
            Problem::new(
                Cause::NotFound,
                "the browser loses access to a local file or folder when you reload the page or \
                 open another one",
            )
            .in_file(location)
            .with_remedy("Drop or choose the file or folder again.")
        })
}

impl LocalFolder {
    /// Takes the files out of a file input, which is cleared so that they can be picked again.
    pub fn take_picked(input: &HtmlInputElement) -> Option<Self> {
        let picked = input.files()?;
        let mut files = BTreeMap::new();
        for file in (0..picked.length()).filter_map(|index| picked.get(index)) {
            let path = Reflect::get(&file, &"webkitRelativePath".into())
                .ok()
                .and_then(|path| path.as_string())
                .filter(|path| !path.is_empty())
                .unwrap_or_else(|| file.name());
            files.insert(local_location(&path), file);
        }
        input.set_value("");
        Some(Self(files))
    }

    /// Lists all the files of a drop. It takes the items at once, as they go when the event ends.
    pub fn dropped(transfer: &DataTransfer) -> impl Future<Output = Result<Self>> + use<> {
        let items = transfer.items();
        let entries = (0..items.length())
            .filter_map(|index| items.get(index)?.webkit_get_as_entry().ok()?)
            .collect();
        Self::walk(entries)
    }

    async fn walk(mut pending: Vec<FileSystemEntry>) -> Result<Self> {
        let mut files = BTreeMap::new();
        while let Some(entry) = pending.pop() {
            let location = local_location(entry.full_path().trim_start_matches('/'));
            if entry.is_directory() {
                let children = read_directory(entry.unchecked_ref())
                    .await
                    .map_err(|_| unreadable(&location))?;
                pending.extend(children);
            } else {
                let entry: FileSystemFileEntry = entry.unchecked_into();
                let promise = Promise::new(&mut |resolve, reject| {
                    entry.file_with_callback_and_callback(&resolve, &reject)
                });
                let file = JsFuture::from(promise)
                    .await
                    .map_err(|_| unreadable(&location))?;
                files.insert(location, file.unchecked_into());
            }
        }
        Ok(Self(files))
    }

    /// Makes this the folder that `local://` means.
    pub fn install(self: Rc<Self>) {
        INSTALLED.set(Some(self));
    }

    /// Lists the location of every file, in sorted order.
    pub fn locations(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.keys().map(String::as_str)
    }
}

#[async_trait(?Send)]
impl LocalFiles for LocalFolder {
    fn list(&self, folder: &str, depth: ListDepth) -> Vec<ListedFile> {
        let listed = self.0.iter().filter_map(|(location, file)| {
            let name = location
                .strip_prefix(folder)?
                .strip_prefix('/')
                .filter(|name| depth == ListDepth::All || !name.contains('/'))?;
            Some(ListedFile {
                name: name.to_owned(),
                size: Some(file.size() as u64),
                modified_ms: Some(file.last_modified() as i64),
            })
        });
        listed.collect()
    }

    async fn read(&self, location: &str, wanted: &WantedBytes) -> Result<HttpResponse> {
        let Some(file) = self.0.get(location) else {
            let detail = "the file is not among those that you dropped or chose";
            return Err(Problem::new(Cause::NotFound, detail).in_file(location));
        };
        let range = match wanted {
            WantedBytes::Range(range) => range.clone(),
            WantedBytes::Length => 0..0,
            WantedBytes::Whole | WantedBytes::Bulk => 0..file.size() as u64,
        };

        let mut log_entry = PendingLogEntry::begin("read", location.to_owned(), wanted);
        if range.end - range.start > MAX_READ_BYTES {
            return Err(Problem::past_read_limit().in_file(location));
        }
        let slice = file
            .slice_with_f64_and_f64(range.start as f64, range.end as f64)
            .map_err(|_| unreadable(location))?;
        let buffer = JsFuture::from(slice.array_buffer())
            .await
            .map_err(|_| unreadable(location))?;

        let bytes = Uint8Array::new(&buffer);
        log_entry.end(RequestOutcome::Read, bytes.length().into());
        Ok(HttpResponse::from_bytes(
            JsBytes(vec![bytes]),
            file.size() as u64,
        ))
    }
}

fn local_location(path: &str) -> String {
    if path.contains('/') {
        format!("local://{path}")
    } else {
        format!("local://files/{path}")
    }
}

fn unreadable(location: &str) -> Problem {
    Problem::new(
        Cause::Denied,
        "the browser could not read the file, which may have changed on disk",
    )
    .in_file(location)
    .with_remedy("Drop or choose the file again.")
}

/// Lists a directory's children. The browser gives them in batches, until one is empty.
async fn read_directory(
    directory: &FileSystemDirectoryEntry,
) -> std::result::Result<Vec<FileSystemEntry>, JsValue> {
    let reader = directory.create_reader();
    let mut children = Vec::new();
    loop {
        let promise = Promise::new(&mut |resolve, reject| {
            if let Err(error) = reader.read_entries_with_callback_and_callback(&resolve, &reject) {
                let _ = reject.call1(&JsValue::NULL, &error);
            }
        });
        let batch: Array = JsFuture::from(promise).await?.unchecked_into();
        if batch.length() == 0 {
            return Ok(children);
        }
        children.extend(batch.iter().map(JsValue::unchecked_into));
    }
}
