//! Reads and lists files through a connection.

use icesonde_core::{Cause, ListedFile, Problem, Result};

use super::access_method::AccessMethod;
use super::state::Connection;
use crate::address::AddressScheme;
use crate::http::{HttpRequest, HttpResponse, WantedBytes};
use crate::response::{is_absence, is_web_page};
use crate::s3::{ListDepth, ListPage, ListRequest};

pub(crate) const MAX_LISTING_PAGES: usize = 1000;

impl Connection {
    pub async fn read(&self, location: &str, want: WantedBytes) -> Result<HttpResponse> {
        if let (Some((catalog_metadata, text)), WantedBytes::Whole) =
            (&*self.catalog_metadata.borrow(), &want)
            && catalog_metadata == location
        {
            return Ok(HttpResponse::of(text.clone(), text.len() as u64));
        }
        self.read_stored(location, want)
            .await
            .map_err(|problem| self.explain(location, problem))
    }

    /// A presigned URL refuses HEAD. Where CORS hides `Content-Range`, a plain GET is dropped after its headers.
    pub async fn size(&self, location: &str) -> Result<Option<u64>> {
        match self
            .read(
                location,
                WantedBytes::Range(std::ops::Range { start: 0, end: 1 }),
            )
            .await?
            .file_size
        {
            None => Ok(self.read(location, WantedBytes::Length).await?.file_size),
            size => Ok(size),
        }
    }

    async fn read_stored(&self, location: &str, want: WantedBytes) -> Result<HttpResponse> {
        if let AccessMethod::Local(folder) = &self.access {
            return folder.read(location, &want).await;
        }
        let (first, second) = self.key_candidates(location);
        match (self.exchange(&first, None, &want).await, second) {
            (Err(problem), Some((second, spelling))) if is_absence(&problem) => {
                let reply = self
                    .exchange(&second, None, &want)
                    .await
                    .map_err(|_| problem)?;
                self.spelling.set(spelling);
                Ok(reply)
            }
            (result, _) => result,
        }
    }

    /// Reads a byte of one file whose key is in doubt, as a bundle's URLs get no second try.
    pub(crate) async fn learn_key_spelling(&self, mut locations: impl Iterator<Item = &str>) {
        if let Some(doubtful) = locations.find(|location| self.key_candidates(location).1.is_some())
        {
            drop(self.size(doubtful).await);
        }
    }

    pub async fn list(&self, folder: &str, depth: ListDepth) -> Result<Vec<ListedFile>> {
        Ok(self.list_all_pages(folder, depth).await?.files)
    }

    /// The folders in `folder` whose names begin with `start`, as far as one page of a listing has them.
    pub async fn folders(&self, folder: &str, start: &str) -> Result<Vec<String>> {
        let AccessMethod::Local(local) = &self.access else {
            let listing = ListRequest {
                depth: ListDepth::Direct,
                limit: None,
                token: None,
            };
            return Ok(self.list_page(folder, start, listing).await?.folders);
        };
        let files = local.list(folder, ListDepth::All);
        let names = files
            .iter()
            .filter_map(|file| Some(file.name.split_once('/')?.0));
        let names =
            std::collections::BTreeSet::from_iter(names.filter(|name| name.starts_with(start)));
        Ok(names.into_iter().map(str::to_owned).collect())
    }

    pub(crate) async fn list_all_pages(&self, folder: &str, depth: ListDepth) -> Result<ListPage> {
        if let AccessMethod::Local(local) = &self.access {
            return Ok(ListPage {
                files: local.list(folder, depth),
                ..ListPage::default()
            });
        }
        let mut all = ListPage::default();
        for _ in 0..MAX_LISTING_PAGES {
            let listing = ListRequest {
                depth,
                limit: None,
                token: all.next_token.as_deref(),
            };
            let page = self.list_page(folder, "", listing).await?;
            all.files.extend(page.files);
            all.folders.extend(page.folders);
            all.next_token = page.next_token;
            if all.next_token.is_none() {
                return Ok(all);
            }
        }
        Err(Problem::new(
            Cause::NotListable,
            "its listing is past the limit of 1,000 pages",
        )
        .in_file(folder))
    }

    /// Of the names in `folder` that begin with `start`.
    pub(crate) async fn list_page(
        &self,
        folder: &str,
        start: &str,
        listing: ListRequest<'_>,
    ) -> Result<ListPage> {
        let prefix = format!("{}/{start}", self.key_candidates(folder).0);
        let page = async {
            let reply = self
                .exchange(&prefix, Some(listing), &WantedBytes::Whole)
                .await?;
            ListPage::parse(
                &reply.body.to_vec(),
                AddressScheme::split(&prefix).map_or("", |(_, path)| path),
            )
        };
        page.await
            .map_err(|problem| self.explain_listing(folder, problem))
    }

    /// Signs, sends, and signs again where that can help.
    async fn exchange(
        &self,
        location: &str,
        listing: Option<ListRequest<'_>>,
        want: &WantedBytes,
    ) -> Result<HttpResponse> {
        let mut renewals = 0;
        loop {
            let signed = self.sign(location, listing).await?;
            let request = HttpRequest {
                want: want.clone(),
                ..signed.request.clone()
            };
            let reply = self.client.send(&request, self.access.service()).await?;
            if self.is_s3()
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
                self.access.note_success();
                return Ok(reply);
            }
            self.recover(location, listing, &signed, &reply, &mut renewals)
                .await?;
        }
    }
}
