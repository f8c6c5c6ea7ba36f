// The types of @hono/node-server name this, which only the web's types declare.
type RequestInfo = string | Request
