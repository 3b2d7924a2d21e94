//! Modules in an OCI registry, in the CNCF's layout for Wasm artifacts.

use std::collections::BTreeMap;
use std::env;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use serde_json::json;
use tokio_stream::StreamExt;

use super::{MEBIBYTES, Signature, inspect};
use crate::{Gate, text};

const CONFIG: &str = "application/vnd.wasm.config.v0+json";
const LAYER: &str = "application/wasm";
/// The annotation of the manifest that holds the text of the `.sig` file.
const SIGNATURE: &str = "callgate.signature";

pub(crate) struct Registry {
    reference: Reference,
    client: Client,
    auth: RegistryAuth,
    runtime: tokio::runtime::Runtime,
}

impl Registry {
    pub(crate) fn new(reference: &str, is_plain: bool) -> Result<Self> {
        // A bare name would mean a public registry, where nobody meant to send a module.
        let host = reference
            .split_once('/')
            .map(|(host, _)| host)
            .filter(|host| host.contains(['.', ':']) || *host == "localhost");
        let host = host.context("write the reference with its registry, as HOST/NAME:TAG")?;
        let reference: Reference = reference.parse().context("write the reference as HOST/NAME:TAG")?;
        let is_local = reqwest::Url::parse(&format!("http://{host}")).is_ok_and(|url| crate::net::is_loopback(&url));
        crate::net::prepare_tls();
        let config = ClientConfig {
            protocol: if is_plain || is_local { ClientProtocol::Http } else { ClientProtocol::Https },
            connect_timeout: Some(Duration::from_secs(10)),
            read_timeout: Some(Duration::from_secs(60)),
            ..ClientConfig::default()
        };
        let login = env::var("CALLGATE_REGISTRY_USER").ok().zip(env::var("CALLGATE_REGISTRY_PASSWORD").ok());
        Ok(Self {
            reference,
            client: config.try_into()?,
            auth: login.map_or(RegistryAuth::Anonymous, |(user, password)| RegistryAuth::Basic(user, password)),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
        })
    }

    /// Gives the reference that names exactly what was pushed.
    pub(crate) fn push(&self, gate: &Gate, wasm: Vec<u8>, signature: Option<&Signature>) -> Result<String> {
        let digest = text::sha256(&wasm);
        ensure!(signature.is_none_or(|signature| signature.covers(&digest)), "its signature is not of this file");
        let [imports, exports] =
            inspect::names(&inspect::compile(&gate.0.sandbox, &wasm).map_err(|why| anyhow!(why))?.0);
        let config = json!({
            "created": format!("{:.0}", jiff::Timestamp::now()), "architecture": "wasm", "os": "wasip2",
            "layerDigests": [format!("sha256:{digest}")], "component": {"imports": imports, "exports": exports},
        });
        let (layers, config) =
            ([ImageLayer::new(wasm, LAYER.into(), None)], Config::new(config.to_string(), CONFIG.into(), None));
        let annotations = signature.map(|signature| BTreeMap::from([(SIGNATURE.into(), json!(signature).to_string())]));
        let manifest = OciImageManifest {
            media_type: Some(OCI_IMAGE_MEDIA_TYPE.into()),
            ..OciImageManifest::build(&layers, &config, annotations)
        };
        self.runtime.block_on(async {
            self.client.push(&self.reference, &layers, config, &self.auth, Some(manifest)).await?;
            Ok(self
                .reference
                .clone_with_digest(self.client.fetch_manifest_digest(&self.reference, &self.auth).await?)
                .whole())
        })
    }

    pub(crate) fn pull(&self) -> Result<(Vec<u8>, Option<Signature>)> {
        self.runtime.block_on(async {
            let (manifest, _) = self.client.pull_image_manifest(&self.reference, &self.auth).await?;
            let layer = manifest.layers.first().filter(|layer| manifest.layers.len() == 1 && layer.media_type == LAYER);
            let layer = layer.context("it is not a Wasm artifact: it must have one layer, of type application/wasm")?;
            let (mut chunks, mut wasm) = (self.client.pull_blob_stream(&self.reference, layer).await?, Vec::new());
            while let Some(chunk) = chunks.next().await {
                wasm.extend(chunk?);
                ensure!(wasm.len() <= MEBIBYTES << 20, "it is larger than {MEBIBYTES} MiB");
            }
            ensure!(
                layer.digest == format!("sha256:{}", text::sha256(&wasm)),
                "the registry sent other bytes than its manifest names"
            );
            let signature = manifest
                .annotations
                .as_ref()
                .and_then(|notes| notes.get(SIGNATURE))
                .map(|json| Signature::parse(json.as_bytes()));
            Ok((wasm, signature.transpose().map_err(|why| anyhow!(why))?))
        })
    }
}
