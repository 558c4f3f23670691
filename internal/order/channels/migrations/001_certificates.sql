-- The certificates downloaded from a payment provider, verified, in DER one after another.
-- The account is a digest of the channel, the merchant and the provider's address.
CREATE TABLE IF NOT EXISTS pawl_pay_certificates (
  account      {key} NOT NULL,
  certificates {bytes} NOT NULL,
  PRIMARY KEY (account)
) {keyed table};
