//! Reads and lists files through a connection.

use std::collections::BTreeSet;

use icesonde_core::{Cause, ListedFile, Problem, Result};

use super::access_method::AccessMethod;
use super::key_spelling::KeyCandidates;
use super::renewal::SigningAttempts;
use super::state::Connection;
use crate::address::AddressScheme;
use crate::http::{HttpRequest, HttpResponse, WantedBytes};
use crate::outage::StoreState;
use crate::response::{is_absence, is_web_page};
use crate::store_request::{ListDepth, ListPage, ListRequest, StoreRequest};

const MAX_LISTING_PAGES: usize = 1000;
/// A read that has failed is not given up while this many are open.
const MIN_READS_OF_AN_OUTAGE: usize = 4;

impl Connection {
    /// Reads the wanted bytes of a file. A failed status is an error, with the remedy that fits
    /// this connection.
    pub async fn read(&self, location: &str, want: WantedBytes) -> Result<HttpResponse> {
        if want == WantedBytes::Whole
            && let Some(metadata) = &*self.catalog_metadata.borrow()
            && metadata.location == location
        {
            let size = metadata.text.len() as u64;
            return Ok(HttpResponse::from_bytes(metadata.text.clone(), size));
        }
        let reply = self
            .read_stored(location, want)
            .await
            .map_err(|problem| self.explain(location, problem))?;
        self.last_read.replace(Some(location.to_owned()));
        Ok(reply)
    }

    /// Does a read or a listing through this connection, and waits out an outage of its store.
    pub async fn outlasting_outages<T>(&self, read: impl AsyncFn() -> Result<T>) -> Result<T> {
        let probe = async || self.probe_store().await;
        self.outage_gate
            .run(&*self.client.platform, read, probe)
            .await
    }

    async fn probe_store(&self) -> StoreState {
        let Some(location) = self.last_read.borrow().clone() else {
            return StoreState::NeverReached;
        };
        // A store may throttle one folder, and still serve the file that was read before.
        if self.outage_gate.open_steps() >= MIN_READS_OF_AN_OUTAGE {
            return StoreState::Down;
        }
        StoreState::after(&self.read_stored(&location, WantedBytes::Range(0..1)).await)
    }

    /// Gives a file's size in bytes, or `None` if the server does not reveal it.
    pub async fn size(&self, location: &str) -> Result<Option<u64>> {
        // A presigned URL refuses HEAD.
        let first_byte = self.read(location, WantedBytes::Range(0..1)).await?;
        if first_byte.file_size.is_some() {
            return Ok(first_byte.file_size);
        }
        // Where CORS hides Content-Range, a plain GET is dropped after its headers.
        Ok(self.read(location, WantedBytes::Length).await?.file_size)
    }

    async fn read_stored(&self, location: &str, want: WantedBytes) -> Result<HttpResponse> {
        if let AccessMethod::Local(folder) = &self.access {
            return folder.read(location, &want).await;
        }

        let KeyCandidates { first, fallback } = self.key_candidates(location);
        match (self.fetch(&first, None, &want).await, fallback) {
            (Err(problem), Some(fallback)) if is_absence(&problem) => {
                let reply = self
                    .fetch(&fallback.location, None, &want)
                    .await
                    .map_err(|_| problem)?;
                self.spelling.set(fallback.spelling);
                Ok(reply)
            }
            (result, _) => result,
        }
    }

    /// Reads a byte of one file whose key is in doubt, as a bundle's URLs get no second try.
    pub(crate) async fn learn_key_spelling(&self, mut locations: impl Iterator<Item = &str>) {
        let doubtful = locations.find(|location| self.key_candidates(location).fallback.is_some());
        if let Some(location) = doubtful {
            // A failure only leaves the spelling as it was.
            let _ = self.size(location).await;
        }
    }

    /// Lists all the files in a folder, by their paths below it.
    pub async fn list(&self, folder: &str, depth: ListDepth) -> Result<Vec<ListedFile>> {
        Ok(self.list_all_pages(folder, depth).await?.files)
    }

    /// Lists the folders in `folder` whose names begin with `start`, as far as one page of a
    /// listing has them.
    pub async fn list_folders(&self, folder: &str, start: &str) -> Result<Vec<String>> {
        if let AccessMethod::Local(local) = &self.access {
            let files = local.list(folder, ListDepth::All);
            let names: BTreeSet<_> = files
                .iter()
                .filter_map(|file| Some(file.name.split_once('/')?.0))
                .filter(|name| name.starts_with(start))
                .collect();
            return Ok(names.into_iter().map(str::to_owned).collect());
        }

        let listing = ListRequest {
            depth: ListDepth::Direct,
            limit: None,
            token: None,
        };
        Ok(self.list_page(folder, start, listing).await?.folders)
    }

    /// Joins every page of a folder's listing. For local files, the result has no folders.
    pub(crate) async fn list_all_pages(&self, folder: &str, depth: ListDepth) -> Result<ListPage> {
        if let AccessMethod::Local(local) = &self.access {
            return Ok(ListPage {
                files: local.list(folder, depth),
                ..ListPage::default()
            });
        }

        let mut joined = ListPage::default();
        for _ in 0..MAX_LISTING_PAGES {
            let listing = ListRequest {
                depth,
                limit: None,
                token: joined.next_token.as_deref(),
            };
            let page = self.list_page(folder, "", listing).await?;
            joined.files.extend(page.files);
            joined.folders.extend(page.folders);
            joined.next_token = page.next_token;
            if joined.next_token.is_none() {
                return Ok(joined);
            }
        }
        let detail = "the folder's listing exceeds the limit of 1,000 pages";
        Err(Problem::new(Cause::NotListable, detail).in_file(folder))
    }

    /// Lists one page of the names in `folder` that begin with `start`.
    pub(crate) async fn list_page(
        &self,
        folder: &str,
        start: &str,
        listing: ListRequest<'_>,
    ) -> Result<ListPage> {
        let prefix = format!("{}/{start}", self.key_candidates(folder).first);
        let parse = |body: &[u8]| match AddressScheme::split(&prefix) {
            Some((AddressScheme::Azure, path)) => ListPage::parse_blobs(body, path),
            other => ListPage::parse(body, other.map_or("", |(_, path)| path)),
        };
        self.fetch(&prefix, Some(listing), &WantedBytes::Whole)
            .await
            .and_then(|reply| parse(&reply.body.to_vec()))
            .map_err(|problem| self.explain_listing(folder, problem))
    }

    /// Signs and sends a read or a listing, and signs it again where that can help.
    async fn fetch(
        &self,
        location: &str,
        listing: Option<ListRequest<'_>>,
        want: &WantedBytes,
    ) -> Result<HttpResponse> {
        let store_request = StoreRequest::for_location(location, listing);
        let mut attempts = SigningAttempts::default();
        loop {
            let signed = self.sign(location, listing, attempts.placement()).await?;
            let request = HttpRequest {
                want: want.clone(),
                ..signed.request.clone()
            };
            let outcome = match &attempts.presigned_refusal {
                // The bucket's CORS rule may not allow the headers, which no further try would
                // change.
                Some(refusal) => self
                    .client
                    .send_once(&request)
                    .await
                    .map_err(|_| refusal.clone()),
                None => {
                    self.client
                        .send(&request, self.access.service(location))
                        .await
                }
            };
            let reply = match outcome {
                Ok(reply) => reply,
                Err(problem) => {
                    self.recover_from_hidden_reply(store_request, &signed, problem, &mut attempts)
                        .await?;
                    continue;
                }
            };

            if self.is_object_store()
                && is_web_page(&reply)
                && !reply.head.is_transient()
                && reply.head.status != 403
            {
                return Err(Problem::new(
                    Cause::WrongService,
                    "the endpoint serves web pages, not the S3 API",
                ));
            }
            if !reply.head.is_failure() {
                self.note_success(store_request, &signed);
                return Ok(reply);
            }

            self.recover(store_request, &signed, &reply, &mut attempts)
                .await?;
        }
    }
}
