//! Finds the login for a registry: in callgate's variables, or else where `docker login` has put it.

use std::path::PathBuf;
use std::{env, fs, io};

use callgate_core::text;
use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::secrets::RegistryAuth;

use crate::error::Unusable;
use crate::reference::DOCKER_HUB;

/// Docker keeps its own hub's login under this name.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";
/// The user whose password is an identity token, as Azure's registries define it.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";
/// What the protocol of credential helpers has them print for a registry that they do not know.
const NOT_STORED: &str = "credentials not found in native keychain";

pub(crate) fn find(host: &str) -> Result<RegistryAuth, Unusable> {
    if let (Ok(user), Ok(password)) = (env::var("CALLGATE_REGISTRY_USER"), env::var("CALLGATE_REGISTRY_PASSWORD")) {
        return Ok(RegistryAuth::Basic(user, password));
    }
    let Some(file) = docker_settings() else { return Ok(RegistryAuth::Anonymous) };
    match fs::read(&file) {
        Ok(settings) => stored(text::without_bom(&settings), host).map_err(|why| Unusable { file, why }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(RegistryAuth::Anonymous),
        Err(error) => Err(Unusable { file, why: error.to_string() }),
    }
}

fn docker_settings() -> Option<PathBuf> {
    let folder = match env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty()) {
        Some(folder) => PathBuf::from(folder),
        None => env::home_dir()?.join(".docker"),
    };
    Some(folder.join("config.json"))
}

fn stored(settings: &[u8], host: &str) -> Result<RegistryAuth, String> {
    let key = if host == DOCKER_HUB { DOCKER_HUB_KEY } else { host };
    match docker_credential::get_credential_from_reader(settings, key) {
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(RegistryAuth::Basic(user, password)),
        Ok(DockerCredential::IdentityToken(token)) => Ok(RegistryAuth::Basic(TOKEN_USER.into(), token)),
        Err(CredentialRetrievalError::NoCredentialConfigured) => Ok(RegistryAuth::Anonymous),
        Err(CredentialRetrievalError::HelperFailure { stdout, .. }) if stdout.trim() == NOT_STORED => {
            Ok(RegistryAuth::Anonymous)
        }
        Err(CredentialRetrievalError::HelperFailure { helper, stdout, stderr }) => {
            Err(format!("{helper} failed: {}", format!("{stdout} {stderr}").trim()))
        }
        Err(CredentialRetrievalError::HelperCommunicationError) => {
            Err("the credential helper that it names cannot be run".into())
        }
        Err(CredentialRetrievalError::ConfigReadError) => Err("it is not valid JSON in Docker's format".into()),
        Err(error) => Err(error.to_string()),
    }
}
