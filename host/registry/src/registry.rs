//! Pushes a module to an OCI registry, and pulls one.

use std::env;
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
use crate::error::Error;
use crate::file::ModuleFile;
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
    runtime: Runtime,
}

fn protocol(host: &str, transport: Transport) -> ClientProtocol {
    let is_loopback = Url::parse(&format!("http://{host}")).is_ok_and(|url| callgate_net::is_loopback(&url));
    if transport == Transport::PlainHttp || is_loopback { ClientProtocol::Http } else { ClientProtocol::Https }
}

fn login() -> RegistryAuth {
    match (env::var("CALLGATE_REGISTRY_USER"), env::var("CALLGATE_REGISTRY_PASSWORD")) {
        (Ok(user), Ok(password)) => RegistryAuth::Basic(user, password),
        _ => RegistryAuth::Anonymous,
    }
}

impl Registry {
    pub fn new(reference: &str, transport: Transport) -> Result<Self, Error> {
        let reference = reference::parse(reference)?;
        callgate_net::prepare_tls();
        let config = ClientConfig {
            protocol: protocol(reference.registry(), transport),
            connect_timeout: Some(Duration::from_secs(10)),
            read_timeout: Some(Duration::from_secs(60)),
            ..ClientConfig::default()
        };
        Ok(Self {
            reference,
            client: config.try_into()?,
            auth: login(),
            runtime: runtime::Builder::new_current_thread().enable_all().build()?,
        })
    }

    /// Gives the reference that names exactly what was pushed.
    pub fn push(&self, module: ModuleFile, sandbox: &Sandbox) -> Result<String, Error> {
        let Artifact { layers, config, manifest } = Artifact::of(module, sandbox)?;
        self.runtime.block_on(async {
            self.client.push(&self.reference, &layers, config, &self.auth, Some(manifest)).await?;
            let digest = self.client.fetch_manifest_digest(&self.reference, &self.auth).await?;
            Ok(self.reference.clone_with_digest(digest).whole())
        })
    }

    pub fn pull(&self) -> Result<ModuleFile, Error> {
        self.runtime.block_on(async {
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
