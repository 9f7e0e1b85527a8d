"""Credentials that need no name: those in URLs, headers, SQL and command lines, and keys of a known shape."""

from typing import NamedTuple

from .values import Hide


class Pattern(NamedTuple):
    sign: str  # Matches wherever `regex` does, even in raw JSON, where quotes, slashes and line ends are escaped.
    regex: str  # For RE2. The group that matched is the credential.
    hide: Hide = Hide.ANY
    unless: str = ""  # A value that starts like this is something else.


_WORD_START = r"(?:^|[^A-Za-z0-9]|\\[nrtbf])"
_SLASH = r"\\*/"
_URL_START = f":{_SLASH}{_SLASH}"
_URL_WITH_USER = rf'{_URL_START}[^ "]*@'
_QUERY_KEY = r"(?i:[?&;](?:key|auth|pass|pwd|sig|jwt|appid|[a-z-]*signature|subscription-key)=)"
_STRING = r"""(?:[NE]?'((?:[^'\\\n]|\\.|'')+)|"([^"\n]+)|\$\$([^$\n]+))"""
# The data of a Kubernetes Secret, which kubectl prints before its kind and people write after.
_DATA = r"(?:data|stringData): *\r?\n +(\S.*(?:\n +.*)*)"
_KIND = r"""kind: ["']?Secret["']?\r?\n"""
_KUBERNETES_SECRET = rf"(?m){_KIND}(?:(?:[ \t]|metadata:|type:|apiVersion:).*\n)*{_DATA}|\b{_DATA}\n{_KIND}"
_KEY_KIND = r"[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"

# A URL that is itself the credential: what stands before its secret part.
_WEBHOOKS = (
    r"hooks\.slack(?:-gov)?\.com/(?:services|workflows|triggers|commands|actions)/",
    r"discord(?:app)?\.com/api/(?:v[0-9]+/)?webhooks/",
    r"(?:webhook\.office\.com|outlook\.office(?:365)?\.com)/webhook(?:b2)?/",
    r"hooks\.zapier\.com/hooks/catch/",
    r"maker\.ifttt\.com/trigger/[\w-]+/(?:json/)?with/key/",
    r"hook\.[a-z0-9.]*(?:make|integromat)\.com/",
    r"hc-ping\.com/",
)
_WEBHOOK = "|".join(_WEBHOOKS).replace("/", _SLASH)

# A key of these vendors is a prefix and at least 16 random characters.
_PREFIXES = (
    # Models and data
    r"sk-|csk-|pplx-|nvapi-|xai-|gsk_|hf_|r8_|tgp_v1_|pcsk_|lsv2_(?:pt|sk)_|sk_car_|tvly-|wandb_v1_|ABSK|AQ\.Ab|dapi"
    r"|bedrock-api-key-|llx-|api_org_|mdb_sa_sk_|cog_|apk_|rpa_|apify_api_|AstraCS:|pscale_(?:tkn|pw|oauth)_|sb_secret_|sbp_|napi_|CCDB1_|essu_"
    # Code, packages and builds
    r"|gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ft|ptt|cbt|oas|imt|soat|ffct|agent)-|GR1348941|BBDC-|ATAT|ATBB|npm_|pypi-AgE"
    r"|rubygems_|CLOJARS_|dckr_[op]at_|AKCp|cmVmd|CCIP(?:AT|RJ)_|bk[a-z]{2}_|sq[upa]_|sgp_|packagist_[a-z]{3}_|pul-|csa_"
    r"|[ps]at\.[\w-]{22}\.|atlasv1\.|ico-|mergify_application_key_"
    # Clouds and secret stores
    r"|AIza|ya29\.|GOCSPX-|do[opr]_v1_|LTAI|cf[ua]t_|HRKU-|vc[kaprij]_|nfp_|rnd_|dd[po]_|tskey-|hv[sbr]\.|ops_eyJ|fm2_"
    r"|dp\.(?:pt|st|sa|ct)\.|AGE-SECRET-KEY-|SWM(?:TKN|KEY)-|sha256~|ucat_|tk-us-|pnu_|unkey_|zpka_|AIK_(?:CI|SECRET)_"
    # Messages and monitoring
    r"|xox[abcdeoprs][-.]|xapp-|syt_|SG\.|xkeysib-|mlsn\.|EAA[MCA]|sntry[su]_|glsa_|glc_|eyJrIjoi|dt0c01\.|NR(?:AK|II)-"
    r"|ph[xc]_|PMA[KT]-|lin_api_|ntn_|figd_|rdme_|rootly_|waka_|os_v2_|nyk_|pina_|fio-u-|p8e-|vtwn_|tss_|dvc_[a-z]+_"
    r"|BSA|API-|lip_|eyJtaXJv|configcat-sdk-|s-s4t2|sm_[aps]at_|samsara_api_|wrka[a-z]*-|_gitlab_session="
    # Payments and shops
    r"|[sr]k_(?:live|test|prod)_|whsec_|sq0(?:atp|csp)-|shp(?:at|ca|pa|ss)_|FLWSECK|EZ[AT]K|pdl_live_|xnd_production_"
    r"|(?:duffel|shippo)_(?:live|test)_|polar_[op]?at_|persona_production_|api_live(?:_[a-z]{2})?\.|aact_(?:prod|hmlg)_"
    r"|Mid-server-|prf_"
)
# These are hidden even if they look like words.
_SHAPES = (
    r"xox[abeprs]-[A-Za-z0-9-]{10,}|(?:hf_|gsk_|npm_|xai-|api_org_)[A-Za-z0-9]{30,}|(?:glpat-|ya29\.|AIza)[\w-]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|pypi-AgE[\w-]{30,}|syt_\w{20,}|v1\.0-[0-9a-f]{24}-[0-9a-f]{100,}",
    r"sk-[\w-]{16,}|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",
    r"(?:AKIA|ASIA|ABIA)[A-Z0-9]{16}\b",  # AWS
    r"eyJ[\w-]{8,}\.ey[\w-]{8,}\.[\w-]*",  # JSON Web Token
    r"(?:bot)?[0-9]{5,16}:A[\w-]{30,}",  # Telegram
    r"[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,}",  # Discord
    r"[\w~.]{3}[0-9]Q~[\w~.-]{31,34}",  # Microsoft Entra
    r"SK[0-9A-Fa-f]{32}\b|key-[0-9a-f]{32}\b|[0-9a-f]{32}-us[0-9]{1,2}\b",  # Twilio, Mailgun, Mailchimp
    r"pat[A-Za-z0-9]{14}\.[0-9a-f]{64}|A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}",  # Airtable, 1Password
    r"00D[A-Za-z0-9]{12}![\w.]{80,}|re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b",  # Salesforce, Resend
    r"\$(?:2[abxy]|[156y]|apr1|argon2(?:id|i|d))\$[\w.\\/$=,+]{20,}",  # A password's hash
)
# A sign is in the automaton that reads every line, so it counts few characters.
_SHAPE_SIGN = (
    r"sk-[\w-]{16}|gh[pousr]_|github_pat_|AKIA|ASIA|ABIA|eyJ|:A[\w-]{8}|\.[\w-]{6}\.[\w-]{8}|Q~|SK[0-9A-Fa-f]|key-[0-9a-f]"
    r"|-us[0-9]|pat[A-Za-z0-9]{14}\.|A3-|![\w.]{20}|re_[A-Za-z0-9]{8}_[A-Za-z0-9]{12}|\$[a-z0-9]+\$"
    r"|xox.-|hf_|gsk_|npm_|xai-|api_org_|glpat-|ya29|AIza|k_live_|k_test_|pypi-|syt_|v1\.0-"
)
# Most other vendors' keys: a prefix, and then a long run of letters of both cases and digits.
_LONG_RUN = "[A-Z][A-Za-z0-9]{26}"
_IDS = "(?:call|(?:srv|mcp)?toolu|tooluse|msg|msgbatch|req|resp|rs|fc|file|run|step|thread|asst|batch|container)_"
_PREFIXED = rf"(?:{_PREFIXES})[\w.+=~\\/-]{{16}}"

PATTERNS = (
    # Headers
    Pattern("(?i)authorization:", r"""(?i)authorization:[ \t]*[a-z-]+[ \t]+([^\s"'\\]{6,})"""),  # Any scheme
    Pattern("(?i)cookie:", r"""(?i)cookie:[ \t]*([^\r\n"']+)"""),
    Pattern(r"(?i)bearer[\s\\]", rf"(?i){_WORD_START}bearer[ \t]+([\w.~+/=-]{{4,}})"),
    Pattern(r"Basic ", rf"{_WORD_START}Basic +([A-Za-z0-9+/=]{{12,}})", Hide.IF_RANDOM),
    Pattern(r"(?i)auth\w*[ =(]", r"""(?i)(?:auth ?= ?|basic_?auth\w*)\([^(),\n]*, ?["']([^"'\n]+)"""),
    # URLs and connection strings
    Pattern(_URL_WITH_USER, rf"""{_URL_START}(?:[^\s/:"]*:([^\s/"]+)|([\w-]{{20,}}))@"""),
    # Not a port, so a password with a slash.
    Pattern(_URL_WITH_USER, rf"""{_URL_START}[^\s/:"\[]*:([0-9]*[^\s0-9/\\"?#@][^\s"@]*)@"""),
    Pattern(_QUERY_KEY, rf"""{_QUERY_KEY}([^\s"'&#;]+)"""),
    Pattern(r"(?i)[?&]code=", r"""(?i)[?&]code=([^\s"'&#]+)""", Hide.IF_RANDOM),
    Pattern(_WEBHOOK, rf"(?:{_WEBHOOK})([\w/@-]{{8,}})"),
    Pattern(f"(?i)hooks?{_SLASH}", r"(?i)://[^\s\"']*/(?:web)?hooks?/([\w/-]{20,})", Hide.IF_RANDOM),
    Pattern(r"bot[0-9]+:", r"/bot[0-9]+:([\w-]{8,})"),
    Pattern(
        r"(?i)(?:password|pwd)[\s\\=]", r"""(?i); ?(?:password|pwd) ?= ?(\{(?:[^}\n]|\}\})*\}|[^;"'\s][^;"'\n]*);"""
    ),
    Pattern(r"@(?:tcp|unix)\(", r"""\w:([^\s"':/][^\s"']*)@(?:tcp|unix)\("""),  # Go's MySQL driver
    Pattern("jdbc:oracle:", r"jdbc:oracle:\w+:\w+/([^\s@]+)@"),
    Pattern(r":(?:[56]43[0-9]|\*):", r"""[\w*]:(?:[56]43[0-9]|\*):[A-Za-z*][\w-]*:[\w.@*-]+:([^\s"']+)"""),  # .pgpass
    Pattern(r"kind: [\\\"']*Secret", _KUBERNETES_SECRET),
    # netrc
    Pattern("password", r"""\b(?:machine\s+\S+\.\S+|(?:machine\s+\S+|default)\s+login\s+\S+)\s+password\s+(\S+)"""),
    Pattern("password", r"""\bmachine\s+\S+\s+password\s+(\S+)\s+login\b"""),
    # SQL
    Pattern(
        "(?i)identified",
        rf"(?i)\bidentified\s+(?:by|(?:with|via)\s+\S+\s+(?:by|as|using))\s+(?:password\W??)?{_STRING}",
    ),
    Pattern("(?i)identified", r"""(?i)\b(?:user|to)\s+\S+\s+identified\s+by\s+([^\s;'"]+)""", Hide.UNLESS_WORDS),
    Pattern("IDENTIFIED", r"""\bIDENTIFIED\s+BY\s+([a-z][^\s;'"]*)"""),
    Pattern(
        "(?i)password", rf"(?i)\b(?:(?:with|encrypted|login|(?:user|role)\s+\S+)\s+password|(?-i:PASSWORD))\s+{_STRING}"
    ),
    Pattern("(?i)password", rf"(?i)\bset\s+password\s+for\s+\S+\s*=\s*(?:password\()?{_STRING}"),
    # Keys
    Pattern(_SHAPE_SIGN, rf"{_WORD_START}({'|'.join(_SHAPES)})"),
    Pattern(_WORD_START + _PREFIXED, rf"{_WORD_START}((?:{_PREFIXES})[\w.+=~/-]{{15,}}[\w=+/-])", Hide.IF_RANDOM),
    Pattern(_LONG_RUN, rf"(?:^|[^\w\\%])((?:[A-Za-z0-9]+_){{1,4}}[a-z0-9]*{_LONG_RUN}\w*)", Hide.IF_RANDOM, _IDS),
)

PRIVATE_KEYS = (
    Pattern("PRIVATE KEY", rf"(?s)(-----BEGIN {_KEY_KIND}.*?(?:-----END {_KEY_KIND}|$))"),
    Pattern("PRIVATE KEY", rf"([A-Za-z0-9+/=\\\r\n]*-----END {_KEY_KIND})"),
    Pattern("Private-Lines", r"Private-Lines: [0-9]+\s+((?:[A-Za-z0-9+/=]+\r?\n)+)"),  # PuTTY
    Pattern("LS0tLS1CRUdJTi", r"(LS0tLS1CRUdJTi(?:BQUklW|BSU0EgUFJJ|BFQyBQUklW|BPUEVOU1NI)[A-Za-z0-9+/=]*)"),  # Base64
)

# The words of a command may be separated as in a shell, or as the strings of an array.
_SPACE = r"""(?:[ \t]+|[ \t]*\\\r?\n[ \t]*|["']?,\s*["'])"""
# The rest of one command. An operator ends it only if it is outside quotes and before a space.
_REST = r"""(?:[^\n|;&]|[|;&][^\s|;&]|\\\r?\n|[,\[]\r?\n|[ \t\[]"[^"\n]*"|[ \t\[]'[^'\n]*')*?"""
_VALUE = r"""(?:"([^"\s,][^"\n]*)|'([^'\s,][^'\n]*)|([^\s"'-][^\s"']*))"""
_NEXT = rf"(?:{_SPACE}|=)?{_VALUE}"
_AFTER_USER = rf"""(?:{_SPACE}|=)?(?:"[^\s":%]*[:%]([^"\n]+)|'[^\s':%]*[:%]([^'\n]+)|[^\s"':%]*[:%]([^\s"']+))"""


def _command(tools: str, argument: str, rest: str = _REST) -> Pattern:
    start = rf"""(?:^|[^\w-])(?:{tools})(?:\.exe)?(?:(?:[ \t]|["']){rest})??"""
    sign = rf"""{_WORD_START}(?:{tools})(?:\.exe|[\s"',\[\\])"""
    return Pattern(sign, rf"""{start}(?:{_SPACE}|\[\s*["']){argument}""")


_LOGIN = rf"login\b{_REST}{_SPACE}"
COMMANDS = (
    _command("curl", rf"(?:-[a-zA-Z]*u|--user){_AFTER_USER}"),
    _command("curl", rf"""(?:-u|--user)(?:{_SPACE}|=)?["']?([\w-]{{16,}}):(?:[\s"']|$)"""),  # A key as the user
    _command("curl", rf"(?:-U|--proxy-user){_AFTER_USER}"),
    _command("curl", rf"""(?:-b|--cookie){_SPACE}(?:"([^"=\n]*=[^"\n]*)|'([^'=\n]*=[^'\n]*)|(\w+=[^\s"']+))"""),
    _command("https?|xh", rf"(?:-a|--auth){_AFTER_USER}", rest=r"(?:[^\n|;&:]|:\S)*?"),
    _command("smbclient|rpcclient|lftp", rf"""(?:-[Uu]|--user)(?:{_SPACE}|=)?["']?[^\s"'%,]*[%,]([^\s"']+)"""),
    _command(
        r"mysql(?:dump|admin|import|show|check|pump|binlog|sh)?|mariadb(?:-[a-z]+)?|7z[ar]?|rar|unrar", f"-p{_VALUE}"
    ),
    _command("sshpass", f"-p{_NEXT}", rest=r"(?:-[a-oq-zA-Z]\S*[ \t]*)*?"),
    _command("mongo(?:sh|dump|restore|export|import)?|cqlsh|rabbitmqadmin|cypher-shell", f"-p{_NEXT}"),
    _command("docker|podman|buildah|skopeo|nerdctl|helm|oras|oc|az|cf", f"{_LOGIN}-p{_NEXT}"),
    _command("twine", f"-p{_NEXT}"),
    _command("redis-cli|valkey-cli|redis-benchmark", f"(?:-a|(?i:auth)){_SPACE}{_VALUE}"),
    _command("sqlcmd|bcp|osql|mosquitto_[ps]ub|ipmitool|zip|unzip", f"-P{_NEXT}"),
    _command("ldap(?:search|add|modify|delete|passwd|whoami)", f"-w{_NEXT}"),
    _command("security", f"(?:add-[a-z]+-password{_REST}{_SPACE}-w|[a-z]+-keychain{_REST}{_SPACE}-p){_NEXT}"),
    _command("openssl", rf"(?:-k|-K){_SPACE}{_VALUE}"),
    _command("ssh-keygen", rf"-[NP]{_SPACE}{_VALUE}"),
    _command("htpasswd", rf"""-[a-zA-Z]*b[a-zA-Z]*(?:{_SPACE}[^\s"']+){{1,4}}{_SPACE}{_VALUE}"""),
    _command("sqlplus|expdp|impdp|rman", r"""["']?\w+/([^\s@"'/]+)(?:[@\s"']|$)"""),
    _command("gh", rf"secret{_SPACE}set\b{_REST}{_SPACE}(?:-b|--body){_NEXT}"),
    _command("kubectl", rf"""secret\b{_REST}--from-literal[= ]["']?[\w.-]+={_VALUE}"""),
    _command("vault", rf"login{_SPACE}([\w.-]{{16,}})"),
    Pattern("chpasswd", r"""echo ["']?\w+:([^\s"']+)["']? ?\| ?(?:sudo )?chpasswd"""),
    Pattern("sudo -S|-stdin", rf"""echo (?:-n )?{_VALUE}["']? ?\| ?(?:sudo -S|[^\n|]*--password-stdin)"""),
)
