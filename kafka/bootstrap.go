package kafka

// Bootstrap returns the brokers that the client starts from, and whether it uses TLS or signs in.
func (c *Client) Bootstrap() (brokers []string, secured bool) {
	return c.routes.seeds, c.pool.tls != nil || c.pool.config.Net.SASL.Enable
}
