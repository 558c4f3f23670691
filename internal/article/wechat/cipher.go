package wechat

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/base64"
	"encoding/binary"
	"errors"
)

const (
	padBlock     = 32 // not AES's 16
	randomPrefix = 16
)

type aesKey struct {
	block cipher.Block
	iv    []byte
}

// parseAESKey must not decode strictly: real keys have spare bits that are not zero.
func parseAESKey(encoded string) (aesKey, error) {
	key, err := base64.RawStdEncoding.DecodeString(encoded)
	if err != nil || len(key) != 32 {
		return aesKey{}, errors.New("an AES key must be the 43 characters of WeChat's EncodingAESKey")
	}
	block, err := aes.NewCipher(key)
	return aesKey{block, key[:aes.BlockSize]}, err
}

// decrypt removes the padding too. It sees only signed input, so its failures are no oracle.
func (k aesKey) decrypt(encoded string) ([]byte, bool) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) < padBlock || len(data)%aes.BlockSize != 0 {
		return nil, false
	}
	cipher.NewCBCDecrypter(k.block, k.iv).CryptBlocks(data, data)
	pad := data[len(data)-1]
	if pad < 1 || pad > padBlock {
		return nil, false
	}
	return bytes.CutSuffix(data, bytes.Repeat([]byte{pad}, int(pad)))
}

// unframe takes the message from: random prefix, length, message, AppID.
func unframe(plain []byte, appID string) ([]byte, bool) {
	if len(plain) < randomPrefix+4 {
		return nil, false
	}
	length, rest := binary.BigEndian.Uint32(plain[randomPrefix:]), plain[randomPrefix+4:]
	if uint64(length) > uint64(len(rest)) || subtle.ConstantTimeCompare(rest[length:], []byte(appID)) != 1 {
		return nil, false
	}
	return rest[:length], true
}
