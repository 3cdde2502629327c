//! The fields of `kubernetes.apiServer`.

use crate::shape::Field;
use crate::shape::Shape::{self, Any, Bool, Fields, Integer, List, Map, Text};

const NON_NEGATIVE: Shape = Integer(0, i32::MAX as i64);
const SECRET: Field = ("kubeconfigSecretName", Text, "A Secret with the key `kubeconfig`.");
const REVIEW_VERSION: Field = ("version", Text, "v1, or by default v1beta1.");

pub(crate) const SHAPE: Shape = Fields(&[
    ("featureGates", Map(&Bool), "Feature gates, by name."),
    ("runtimeConfig", Map(&Bool), "APIs to turn on or off, such as batch/v1."),
    ("admissionPlugins", List(&PLUGIN), "Admission plugins to turn on or off."),
    ("auditPolicy", Map(&Any), "The fields of an audit Policy."),
    ("auditWebhook", AUDIT_WEBHOOK, "Where audit events are sent."),
    ("authentication", Fields(&[("webhook", TOKEN_WEBHOOK, "Reviews tokens.")]), "Who a client is."),
    ("authorization", Fields(&[("webhook", ACCESS_WEBHOOK, "Asked after RBAC.")]), "What a client may do."),
    ("sni", SNI, "A second serving certificate."),
    ("resourcesToStoreInETCDEvents", List(&RESOURCE), "What the second etcd holds beside Events."),
    ("etcdEventsServers", List(&Text), "A second etcd, which holds Events."),
    ("oidcConfig", OIDC, "Sign-in with OpenID Connect."),
    ("requests", REQUESTS, "Limits on requests under way."),
    ("enableAnonymousAuthentication", Bool, "By default false."),
    ("eventTTL", Text, "How long Events are kept; by default 1h, and at most 7d."),
    ("logging", LOGGING, "How much the server logs."),
    ("defaultNotReadyTolerationSeconds", NON_NEGATIVE, "How long a pod stays on an unready node: 300."),
    ("defaultUnreachableTolerationSeconds", NON_NEGATIVE, "How long a pod stays on a lost node: 300."),
    ("directory", Text, "Where the pod mounts its files; by default /etc/kubernetes/apiserver."),
]);

const PLUGIN: Shape = Fields(&[
    ("name", Text, "Such as PodSecurity."),
    ("disabled", Bool, "Turn it off."),
    ("config", Map(&Any), "The plugin's own configuration."),
    SECRET,
]);

const AUDIT_WEBHOOK: Shape = Fields(&[
    SECRET,
    ("version", Text, "Only audit.k8s.io/v1."),
    ("batchMaxSize", Integer(1, i32::MAX as i64), "Events in one request; by default 30."),
]);

const TOKEN_WEBHOOK: Shape =
    Fields(&[SECRET, REVIEW_VERSION, ("cacheTTL", Text, "How long an answer is kept; by default 2m.")]);

const ACCESS_WEBHOOK: Shape = Fields(&[
    SECRET,
    REVIEW_VERSION,
    ("cacheAuthorizedTTL", Text, "How long a yes is kept; by default 5m."),
    ("cacheUnauthorizedTTL", Text, "How long a no is kept; by default 30s."),
]);

const SNI: Shape = Fields(&[
    ("secretName", Text, "A TLS Secret."),
    ("domainPatterns", List(&Text), "The names that it serves; by default the certificate's."),
]);

const RESOURCE: Shape =
    Fields(&[("group", Text, "A built-in API group."), ("resource", Text, "A plural, such as leases.")]);

const REQUESTS: Shape = Fields(&[
    ("maxNonMutatingInflight", Integer(0, 800), "Reads; by default 400."),
    ("maxMutatingInflight", Integer(0, 400), "Writes; by default 200."),
]);

const LOGGING: Shape = Fields(&[
    ("verbosity", NON_NEGATIVE, "By default 2."),
    ("httpAccessVerbosity", NON_NEGATIVE, "The verbosity of the log of requests."),
]);

const OIDC: Shape = Fields(&[
    ("clientID", Text, "The audience of the tokens. It needs `issuerURL`."),
    ("issuerURL", Text, "The provider's https URL. It needs `clientID`."),
    ("caBundle", Text, "The provider's certificate authority, in PEM."),
    ("usernameClaim", Text, "The claim that names the user."),
    ("usernamePrefix", Text, "Put before each user's name."),
    ("groupsClaim", Text, "The claim that lists the user's groups."),
    ("groupsPrefix", Text, "Put before each group's name."),
    ("requiredClaims", Map(&Text), "Claims that a token must have, with their values."),
    ("signingAlgs", List(&Text), "The algorithms that are accepted, such as RS256."),
]);
