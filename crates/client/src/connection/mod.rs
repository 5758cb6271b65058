//! Reads, lists and writes one store. A table cannot send its signatures to another host.

mod explain;
mod signing;
mod storage;
mod write_requests;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use icesonde_core::{Cause, ListedFile, PathResolution, PrefixMap, Problem, Result};
use percent_encoding::percent_decode_str;

use self::signing::{AccessMethod, KeySigning, SignedRequest};
use crate::bundle::ShareBundle;
use crate::http_client::HttpClient;
use crate::platform::{HttpRequest, HttpResponse, Platform, WantedBytes};
use crate::response::{failure, is_web_page, server_time};
use crate::rest::AccessDelegation;
use crate::s3::{ListDepth, ListPage, ListRequest};
use crate::settings::SIGNER;
use crate::signer::SignerClient;
use crate::{Address, AddressScheme, ConnectionSettings, bad_input, ecs, is_absence};

const MAX_LISTING_PAGES: usize = 1000;
/// A request is signed again for a corrected clock, an expired URL or new keys. Keys that the user types do not count.
const MAX_RENEWALS: usize = 2;

/// Which key a path with a percent escape means. Dell's `EcsFileIO` decodes it, and every other writer does not.
#[derive(Clone, Copy, PartialEq, Eq)]
enum KeySpelling {
    Literal,
    LiteralFirst,
    DecodedFirst,
}

pub struct Connection {
    client: Rc<HttpClient>,
    access: AccessMethod,
    prefix_map: PrefixMap,
    spelling: Cell<KeySpelling>,
    /// A metadata file's location, and what the catalog sent for it.
    catalog_metadata: RefCell<Option<(String, Vec<u8>)>>,
}

impl Connection {
    /// `settings` matter only for a location on S3, or one that they map there.
    pub async fn new(
        platform: Rc<dyn Platform>,
        address: &Address,
        settings: &ConnectionSettings,
    ) -> Result<Rc<Self>> {
        let client = HttpClient::new(platform.clone());
        let access = match address.scheme {
            AddressScheme::S3 | AddressScheme::Other if settings.has(SIGNER) => {
                if !platform.is_site_signer(settings.get(SIGNER)).await {
                    return Err(bad_input(
                        "the signer is not one that this site's icesonde.json names",
                    )
                    .remedy("Choose one of the site's connections, or open the table with keys."));
                }
                AccessMethod::Signer(SignerClient::new(client.clone(), settings.get(SIGNER)))
            }
            AddressScheme::S3 | AddressScheme::Other => AccessMethod::Keys(
                Box::new(RefCell::new(KeySigning::new(settings, &platform.site())?)),
                None,
            ),
            AddressScheme::Web => AccessMethod::Web(address.clone()),
            AddressScheme::Demo => AccessMethod::Demo,
            AddressScheme::Local => AccessMethod::Local(platform.folder(&address.location)?),
        };
        let prefix_map = if access.is_s3() {
            settings.prefix_map()?
        } else {
            PrefixMap::default()
        };
        Ok(Rc::new(Self {
            prefix_map,
            ..Self::by(client, access)
        }))
    }

    pub fn local(
        platform: Rc<dyn Platform>,
        folder: Rc<dyn crate::platform::LocalFiles>,
    ) -> Rc<Self> {
        Rc::new(Self::by(
            HttpClient::new(platform),
            AccessMethod::Local(folder),
        ))
    }

    pub(crate) fn bundled(platform: Rc<dyn Platform>, bundle: ShareBundle) -> Rc<Self> {
        Rc::new(Self::by(
            HttpClient::new(platform),
            AccessMethod::Bundle(bundle),
        ))
    }

    pub(crate) fn delegated(
        delegation: AccessDelegation,
        settings: &ConnectionSettings,
        catalog_metadata: (String, Vec<u8>),
    ) -> Result<Rc<Self>> {
        let client = delegation.client();
        let access = AccessMethod::Keys(
            Box::new(RefCell::new(KeySigning::new(
                settings,
                &client.platform.site(),
            )?)),
            Some(delegation),
        );
        Ok(Rc::new(Self {
            prefix_map: settings.prefix_map()?,
            catalog_metadata: Some(catalog_metadata).into(),
            ..Self::by(client, access)
        }))
    }

    fn by(client: Rc<HttpClient>, access: AccessMethod) -> Self {
        Self {
            client,
            access,
            prefix_map: PrefixMap::default(),
            spelling: Cell::new(KeySpelling::Literal),
            catalog_metadata: None.into(),
        }
    }

    pub fn tab(&self) -> Rc<dyn Platform> {
        self.client.platform.clone()
    }

    pub(crate) fn now_ms(&self) -> i64 {
        self.client.now_ms()
    }

    pub(crate) fn clock_offset_ms(&self) -> i64 {
        self.client.clock_offset_ms()
    }

    pub fn bundle(&self) -> Option<&ShareBundle> {
        if let AccessMethod::Bundle(bundle) = &self.access {
            Some(bundle)
        } else {
            None
        }
    }

    pub fn is_s3(&self) -> bool {
        self.access.is_s3()
    }

    pub(crate) fn is_local(&self) -> bool {
        matches!(self.access, AccessMethod::Local(_))
    }

    /// How the engine is to take the paths in the metadata file at `location`.
    pub fn paths(&self, location: &str) -> PathResolution {
        match &*self.catalog_metadata.borrow() {
            Some((catalog_metadata, _)) if catalog_metadata == location => {
                PathResolution::FromCatalog
            }
            None if self.bundle().is_none() => {
                PathResolution::MayHaveMoved(self.prefix_map.clone())
            }
            _ => PathResolution::Recorded,
        }
    }

    pub(crate) fn allow_decoded_keys(&self) {
        if self.spelling.get() == KeySpelling::Literal {
            self.spelling.set(KeySpelling::LiteralFirst);
        }
    }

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

    /// From then on it serves the metadata that a catalog has sent with `newer`.
    pub(crate) fn take_catalog_metadata(&self, newer: &Self) {
        self.catalog_metadata.swap(&newer.catalog_metadata);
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

    /// Where to look for `location`; and where else, with what finding it there would show.
    fn key_candidates(&self, location: &str) -> (String, Option<(String, KeySpelling)>) {
        if !self.is_s3() {
            return (location.to_owned(), None);
        }
        let literal = ecs::with_scheme(&self.prefix_map.apply(location));
        let decoded = percent_decode_str(&literal)
            .decode_utf8_lossy()
            .into_owned();
        match self.spelling.get() {
            _ if decoded == literal => (literal, None),
            KeySpelling::DecodedFirst => (decoded, Some((literal, KeySpelling::LiteralFirst))),
            KeySpelling::Literal if !location.starts_with("ecs:") => (literal, None),
            _ => (literal, Some((decoded, KeySpelling::DecodedFirst))),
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

    /// Succeeds if a new signature may fare better than the one that got this failed reply.
    async fn recover(
        &self,
        location: &str,
        listing: Option<ListRequest<'_>>,
        signed: &SignedRequest,
        reply: &HttpResponse,
        renewals: &mut usize,
    ) -> Result<()> {
        let body = reply.body.to_vec();
        let problem = failure(&reply.head, &body);
        if matches!(problem.cause, Cause::Expired | Cause::ClockSkew) {
            self.client.sync_clock(server_time(&reply.head, &body));
        }
        if *renewals < MAX_RENEWALS && self.renew(location, listing, signed, &problem).await? {
            *renewals += 1;
        } else if !self.replace_keys(signed, &problem).await? {
            return Err(problem);
        }
        Ok(())
    }
}
