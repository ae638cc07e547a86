# Sourced by the launch scripts: where the sockets go, and which dribblecast to run.

team=$(printf %s "${DRIBBLECAST_TEAM:-team}" | tr -c 'A-Za-z0-9_+-' _)
sockets="/tmp/dribblecast-$(id -u)/$team"

# In a bundle, dribblecast lies beside these scripts.
dribblecast=${DRIBBLECAST:-$(dirname "$0")/dribblecast}
[ -n "${DRIBBLECAST:-}" ] || [ -x "$dribblecast" ] || dribblecast=dribblecast
