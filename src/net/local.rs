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
    DataTransfer, File, FileList, FileSystemDirectoryEntry, FileSystemEntry, FileSystemFileEntry,
};

use super::{JsBytes, log};

/// Files by location: `local://<folder>/<path>`, or `local://files/<name>` for loose ones.
pub struct LocalFolder(BTreeMap<String, File>);

thread_local! {
    static LATEST: RefCell<Option<Rc<LocalFolder>>> = RefCell::default();
}

/// The folder given last, if `location` is in it.
pub fn holding(location: &str) -> Result<Rc<LocalFolder>> {
    let root = format!(
        "{}/",
        location
            .splitn(4, '/')
            .take(3)
            .collect::<Vec<_>>()
            .join("/")
    );
    LATEST
        .with_borrow(Clone::clone)
        .filter(|folder| folder.locations().any(|file| file.starts_with(&root)))
        .ok_or_else(|| {
            Problem::new(
                Cause::NotFound,
                "a page can read a local file or folder only until it is reloaded or given another",
            )
            .in_file(location)
            .remedy("Drop or choose it again.")
        })
}

impl LocalFolder {
    pub fn picked(files: &FileList) -> Self {
        let files = (0..files.length())
            .filter_map(|index| files.get(index))
            .map(|file| {
                let path = Reflect::get(&file, &"webkitRelativePath".into())
                    .ok()
                    .and_then(|path| path.as_string());
                (
                    location(
                        &path
                            .filter(|path| !path.is_empty())
                            .unwrap_or_else(|| file.name()),
                    ),
                    file,
                )
            });
        Self(files.collect())
    }

    /// Takes the items at once, as a drop's data is gone when its event ends.
    pub fn dropped(transfer: &DataTransfer) -> impl Future<Output = Result<Self>> + use<> {
        let items = transfer.items();
        let entries =
            (0..items.length()).filter_map(|index| items.get(index)?.webkit_get_as_entry().ok()?);
        let mut pending: Vec<FileSystemEntry> = entries.collect();
        async move {
            let mut files = BTreeMap::new();
            while let Some(entry) = pending.pop() {
                let location = location(entry.full_path().trim_start_matches('/'));
                if entry.is_directory() {
                    pending.extend(
                        children(entry.unchecked_ref())
                            .await
                            .map_err(|_| unreadable(&location))?,
                    );
                } else {
                    let entry: FileSystemFileEntry = entry.unchecked_into();
                    let file = Promise::new(&mut |done, fail| {
                        entry.file_with_callback_and_callback(&done, &fail)
                    });
                    let file = JsFuture::from(file)
                        .await
                        .map_err(|_| unreadable(&location))?;
                    files.insert(location, file.unchecked_into());
                }
            }
            Ok(Self(files))
        }
    }

    /// Makes this the folder that `local://` means.
    pub fn install(self: Rc<Self>) {
        LATEST.set(Some(self));
    }

    pub fn locations(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.keys().map(String::as_str)
    }
}

#[async_trait(?Send)]
impl LocalFiles for LocalFolder {
    fn list(&self, folder: &str, depth: ListDepth) -> Vec<ListedFile> {
        let listed = self.0.iter().filter_map(|(at, file)| {
            let name = at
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

    async fn read(&self, location: &str, want: &WantedBytes) -> Result<HttpResponse> {
        let missing = || {
            Problem::new(Cause::NotFound, "it is not among the files that were given")
                .in_file(location)
        };
        let file = self.0.get(location).ok_or_else(missing)?;
        let range = match want {
            WantedBytes::Range(range) => range.clone(),
            WantedBytes::Length => 0..0,
            WantedBytes::Whole | WantedBytes::Bulk => 0..file.size() as u64,
        };
        let mut line = log::PendingLogEntry::begin("read", location.to_owned(), want);
        if range.end - range.start > MAX_READ_BYTES {
            return Err(Problem::past_read_limit().in_file(location));
        }
        let part = file
            .slice_with_f64_and_f64(range.start as f64, range.end as f64)
            .map_err(|_| unreadable(location))?;
        let bytes = Uint8Array::new(
            &JsFuture::from(part.array_buffer())
                .await
                .map_err(|_| unreadable(location))?,
        );
        line.end(RequestOutcome::Read, bytes.length().into());
        Ok(HttpResponse::of(JsBytes(vec![bytes]), file.size() as u64))
    }
}

fn location(path: &str) -> String {
    if path.contains('/') {
        format!("local://{path}")
    } else {
        format!("local://files/{path}")
    }
}

fn unreadable(location: &str) -> Problem {
    Problem::new(
        Cause::Denied,
        "the browser could not read it; it may have changed on disk",
    )
    .in_file(location)
    .remedy("Drop or choose it again.")
}

/// A directory is read in batches, until one is empty.
async fn children(
    folder: &FileSystemDirectoryEntry,
) -> std::result::Result<Vec<FileSystemEntry>, JsValue> {
    let (reader, mut all) = (folder.create_reader(), Vec::new());
    loop {
        let batch = Promise::new(&mut |done, fail| {
            if let Err(error) = reader.read_entries_with_callback_and_callback(&done, &fail) {
                drop(fail.call1(&JsValue::NULL, &error));
            }
        });
        let batch: Array = JsFuture::from(batch).await?.unchecked_into();
        if batch.length() == 0 {
            return Ok(all);
        }
        all.extend(batch.iter().map(JsValue::unchecked_into));
    }
}
