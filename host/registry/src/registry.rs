//! Pushes a module to an OCI registry, and pulls one.

use std::time::Duration;

use callgate_core::sandbox::{MODULE_MEBIBYTES, Sandbox};
use callgate_core::text;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::manifest::OciDescriptor;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use reqwest::Url;
use tokio::runtime::{self, Runtime};
use tokio_stream::StreamExt;

use crate::artifact::{self, Artifact};
use crate::error::{Error, Unusable};
use crate::file::ModuleFile;
use crate::login;
use crate::reference;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    TlsUnlessLoopback,
    PlainHttp,
}

/// One reference in a registry.
pub struct Registry {
    reference: Reference,
    client: Client,
    auth: RegistryAuth,
    unusable_login: Option<Unusable>,
    runtime: Runtime,
}

/// The client takes its proxies from the environment unless it is given one. So it gets one that no host is sent to.
const UNUSED_PROXY: &str = "http://unused.invalid";
const EVERY_HOST: &str = "*,0.0.0.0/0,::/0";

fn client(host: &str, transport: Transport) -> Result<Client, Error> {
    callgate_net::prepare_tls();
    let mut config = ClientConfig {
        connect_timeout: Some(Duration::from_secs(10)),
        read_timeout: Some(Duration::from_secs(60)),
        ..ClientConfig::default()
    };
    let is_loopback = Url::parse(&format!("http://{host}")).is_ok_and(|url| callgate_net::is_loopback(&url));
    if transport == Transport::PlainHttp || is_loopback {
        config.protocol = ClientProtocol::Http;
        // A proxy could read the login.
        config.http_proxy = Some(UNUSED_PROXY.into());
        config.no_proxy = Some(EVERY_HOST.into());
    }
    Ok(config.try_into()?)
}

impl Registry {
    pub fn new(reference: &str, transport: Transport) -> Result<Self, Error> {
        let reference = reference::parse(reference)?;
        let login = login::find(reference.registry());
        Ok(Self {
            client: client(reference.registry(), transport)?,
            reference,
            auth: login.clone().unwrap_or(RegistryAuth::Anonymous),
            unusable_login: login.err(),
            runtime: runtime::Builder::new_current_thread().enable_all().build()?,
        })
    }

    /// A public module needs no login, so one that cannot be used is named only if the exchange fails.
    fn exchange<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        match (self.runtime.block_on(work), self.unusable_login.clone()) {
            (Err(Error::Registry(source)), Some(login)) => Err(Error::WithoutLogin { login, source: source.into() }),
            (outcome, _) => outcome,
        }
    }

    /// Gives the reference that names exactly what was pushed.
    pub fn push(&self, module: ModuleFile, sandbox: &Sandbox) -> Result<String, Error> {
        let Artifact { layers, config, manifest } = Artifact::of(module, sandbox)?;
        self.exchange(async {
            self.client.push(&self.reference, &layers, config, &self.auth, Some(manifest)).await?;
            let digest = self.client.fetch_manifest_digest(&self.reference, &self.auth).await?;
            Ok(self.reference.clone_with_digest(digest).whole())
        })
    }

    pub fn pull(&self) -> Result<ModuleFile, Error> {
        self.exchange(async {
            let (manifest, _) = self.client.pull_image_manifest(&self.reference, &self.auth).await?;
            let wasm = self.download(artifact::wasm_layer(&manifest)?).await?;
            Ok(ModuleFile { wasm, signature: artifact::signature(&manifest)? })
        })
    }

    async fn download(&self, layer: &OciDescriptor) -> Result<Vec<u8>, Error> {
        let mut chunks = self.client.pull_blob_stream(&self.reference, layer).await?;
        let mut wasm = Vec::new();
        while let Some(chunk) = chunks.next().await {
            wasm.extend(chunk?);
            if wasm.len() > MODULE_MEBIBYTES << 20 {
                return Err(Error::TooLarge);
            }
        }
        if layer.digest != format!("sha256:{}", text::sha256(&wasm)) {
            return Err(Error::WrongDigest);
        }
        Ok(wasm)
    }
}
